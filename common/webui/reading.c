/* What a reply's state and error mean, in plain words and as findings. */
#include "logs/logs.h"
#include "webui/failures.h"

#define EVIDENCE_LIMIT 3
#define ANY STATE_NONE

/* The first row whose state, phrase and status all match applies; a zero matches anything. */
static const struct rule {
	enum state state;
	const char *phrase;
	int http_status;
	struct reading reading;
} rules[] = {
	/* clang-format off */
	{STATE_TIMEOUT, "Timeout on reading data", 0, {CAUSE_CLIENT_TIMEOUT, CONFIDENCE_LIKELY,
	 "The stream was silent for longer than Open WebUI's AIOHTTP_CLIENT_STREAM_IDLE_TIMEOUT."}},
	{STATE_TIMEOUT, NULL, 0, {CAUSE_CLIENT_TIMEOUT, CONFIDENCE_LIKELY,
	 "Open WebUI gave up waiting: an empty error is what its AIOHTTP_CLIENT_TIMEOUT leaves. It does not say why the reply took so long."}},
	{STATE_CUT, NULL, 0, {CAUSE_REPLY_CUT, CONFIDENCE_PROVED,
	 "The connection broke in the middle of the reply. The 400 in the error is no HTTP status."}},
	{ANY, "Model not found", 0, {CAUSE_UNKNOWN_MODEL, CONFIDENCE_PROVED,
	 "Open WebUI did not list this model, or the model that this preset is based on."}},
	{ANY, NULL, 401, {CAUSE_AUTH_REJECTED, CONFIDENCE_LIKELY,
	 "The server rejected the connection's API key."}},
	{ANY, NULL, 429, {CAUSE_CONCURRENCY_LIMIT, CONFIDENCE_LIKELY,
	 "The server had too many requests in flight."}},
	{ANY, NULL, 504, {CAUSE_REVERSE_PROXY_TIMEOUT, CONFIDENCE_LIKELY,
	 "A proxy between Open WebUI and the model gave up waiting."}},
	{ANY, NULL, 502, {CAUSE_REPLY_REFUSED, CONFIDENCE_PROVED,
	 "The proxy got no answer from the model's server, which may have died."}},
	{ANY, NO_CONNECTION, 0, {CAUSE_REPLY_REFUSED, CONFIDENCE_PROVED,
	 "Open WebUI got no answer: the connection was refused or dropped, or its timeout ran out before the first byte."}},
	{STATE_HTTP_ERROR, NULL, 0, {CAUSE_REPLY_REFUSED, CONFIDENCE_PROVED,
	 "The server answered with an error."}},
	{STATE_ERROR, NULL, 0, {CAUSE_UNEXPLAINED, CONFIDENCE_POSSIBLE,
	 "Open WebUI stored an error, which may come from the server, a filter or a tool."}},
	{STATE_UNFINISHED, NULL, 0, {CAUSE_REPLY_UNFINISHED, CONFIDENCE_LIKELY,
	 "Nothing was stored of how it ended. A bare 502, a restart of Open WebUI and Stop before the first token all leave this."}},
	{STATE_REASONING_ONLY, NULL, 0, {CAUSE_REPLY_EMPTY, CONFIDENCE_PROVED,
	 "The model reasoned and never got to an answer."}},
	{STATE_EMPTY, NULL, 0, {CAUSE_REPLY_EMPTY, CONFIDENCE_PROVED,
	 "The stream ended without any answer."}},
	{STATE_TRUNCATED_LENGTH, NULL, 0, {CAUSE_NONE, CONFIDENCE_LIKELY,
	 "It stopped at max_tokens."}},
	{STATE_SUSPECT_CUT, NULL, 0, {CAUSE_REPLY_CUT, CONFIDENCE_POSSIBLE,
	 "Stored as finished, but without the token count that ends this model's other replies. The server may have died under it."}},
	/* clang-format on */
};

/* llama-swap and llama-server say in an error what they say in their logs. */
static struct reading read_server_error(const struct message *m)
{
	const bool from_server = m->state == STATE_HTTP_ERROR || m->state == STATE_ERROR;
	CLEANUP(finding_freep)
	struct finding *f = from_server ? logs_explain_reply(m->error, NULL) : NULL;

	if (!f)
		return (struct reading){0};
	return (struct reading){f->cause, f->confidence, cause_table[f->cause].meaning};
}

struct reading message_reading(const struct message *m)
{
	const struct reading named = read_server_error(m);

	if (named.cause)
		return named;
	if (m->fate == FATE_STOPPED)
		return (struct reading){.words = "Its user pressed Stop."};
	if (m->fate == FATE_RUNNING)
		return (struct reading){
			.words = "It may still be running, or was when it was shared."};
	array_foreach(rule, rules)
		if ((!rule->state || rule->state == m->state) &&
		    (!rule->phrase || (m->error && strstr(m->error, rule->phrase))) &&
		    (!rule->http_status || rule->http_status == m->http_status))
			return rule->reading;
	return (struct reading){0};
}

static struct finding *finding_for(struct report *report, const struct message *m)
{
	const struct reading reading = message_reading(m);

	vec_foreach(f, &report->findings)
		if ((*f)->cause == reading.cause && streq((*f)->model, m->model) &&
		    streq((*f)->summary, reading.words)) {
			(*f)->count++;
			return *f;
		}

	struct finding *f = report_add(report, reading.cause, reading.confidence, m->model);

	finding_summary(f, "%s", reading.words);
	if (reading.cause == CAUSE_UNEXPLAINED)
		finding_fix(f, "Run llamavet triage on the chat, and read Open WebUI's own log.");
	/* Whatever the cause, someone went without an answer. */
	f->severity = m->state == STATE_SUSPECT_CUT ? STATUS_WARNING : STATUS_CRITICAL;
	return f;
}

/* Adds a failed reply to the finding for its cause and model. */
static void message_report(const struct message *m, const char *chat_id, struct report *report)
{
	if (m->fate != FATE_FAILED)
		return;

	struct finding *f = finding_for(report, m);
	/* An error stored as true has its words in the chat's text, beside whatever else is there.
	 */
	const bool quote = !isempty(m->error) && !streq(m->error, m->text);

	finding_seen(f, m->start);
	if (f->evidence.n < EVIDENCE_LIMIT)
		finding_evidence(f, "chat", m->start, "%s in chat %s%s%.300s", state_name(m->state),
				 chat_id ?: "(unknown)", quote ? ": " : "", quote ? m->error : "");
}

static void report_damage(const struct strv *damage, struct report *report)
{
	if (!damage->n)
		return;

	struct finding *f = report_add(report, CAUSE_CHAT_DAMAGED, CONFIDENCE_PROVED, NULL);

	f->count = damage->n;
	vec_foreach(what, damage)
		finding_evidence(f, "chat", 0, "%s", *what);
}

void chat_report(const struct chat *chat, struct report *report)
{
	/* Of equally bad findings, the one for the turn in question comes first. */
	const struct message *turn = chat_turn(chat);

	if (turn)
		message_report(turn, chat->id, report);
	vec_foreach(m, &chat->messages)
		if (m != turn)
			message_report(m, chat->id, report);
	report_damage(&chat->damage, report);
}

void failures_report(const struct failures *failures, struct report *report)
{
	for (size_t i = failures->list.n; i-- > 0;)
		message_report(&failures->list.items[i].reply, failures->list.items[i].chat_id,
			       report);
	report_damage(&failures->damage, report);
	if (failures->own_chats_only)
		report_unread(report, "other users' chats", "the token may list only its own");
}
