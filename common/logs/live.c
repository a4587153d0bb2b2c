#include "logs/live.h"

#include "swap/swap.h"

char *logs_find_unit(const struct settings *settings)
{
	CLEANUP(swap_service_done) struct swap_service service = {0};

	if (!settings->value[SETTING_UNIT])
		swap_discover(settings, &service, NULL);
	return xstrdup(settings->value[SETTING_UNIT] ?: service.unit);
}

static int fetch(const struct swap *swap, const char *stream, char **text, struct logs_history *ret,
		 struct error *err)
{
	if (!swap->api.url)
		return error_set(err, -ESRCH, "%s", swap->api_error.message);

	const int r = swap_log_history(&swap->api, stream, text, &ret->len, err);

	ret->data = *text;
	return r;
}

/* Why the journal could not be read, or NULL. */
static const char *journal_problem(const struct logs_result *result)
{
	vec_foreach(u, &result->report.unread)
		if (streq(u->source, "journal"))
			return u->reason;
	return NULL;
}

int logs_scan_live(const struct settings *settings, const struct logs_query *query,
		   struct logs_result *ret, struct error *err)
{
	CLEANUP(swap_done) struct swap swap = {0};
	CLEANUP(logs_result_done) struct logs_result result = {0};
	AUTOFREE char *upstream = NULL;
	AUTOFREE char *proxy = NULL;
	struct logs_history histories[2] = {0};
	struct logs_query q = *query;
	struct error no_endpoint;
	int r = swap_open(settings, &swap, err);

	if (r < 0)
		return r;

	const bool answers = fetch(&swap, "upstream", &upstream, &histories[0], &no_endpoint) == 0;

	q.unit = q.unit ?: swap.service.unit;
	q.histories = histories;
	q.n_histories = answers;
	/* A URL that leads to no llama-swap of this machine has nothing to do with its journal. */
	q.journal = q.unit || (settings_may_discover(settings) &&
			       (swap.service.pid || !settings->value[SETTING_SWAP_URL]));
	if (q.journal) {
		r = logs_scan(&q, &result, err);
		if (r == 0 && !journal_problem(&result)) {
			if (!answers && swap.api.url && !result.server_output)
				report_unread(&result.report, "llama-server's output", "%s",
					      no_endpoint.message);
			*ret = TAKE(result);
			return 0;
		}
		if (r == 0)
			error_format(err, "journal: %s", journal_problem(&result));
		if (!answers || query->unit)
			return -ENODATA;
	} else if (!answers) {
		return error_set(err, -ENODATA, "%s",
				 swap.api.url ? no_endpoint.message
					      : "discovery is off; name a log file, "
						"--unit or --swap-url");
	}

	const struct error no_journal = q.journal ? *err : (struct error){0};

	q.journal = false;
	q.n_histories = 2;
	r = fetch(&swap, "proxy", &proxy, &histories[1], err);
	if (r == 0)
		r = logs_scan(&q, ret, err);
	if (r == 0 && *no_journal.message)
		report_unread(&ret->report, "journal", "%s",
			      startswith(no_journal.message, "journal: ") ?: no_journal.message);
	return r;
}
