/*
 * All literals are searched at once by sampling: one of every STRIDE positions of the line is
 * looked up in a table of the literals' four-byte pieces, so most lines cost a few dozen loads.
 */
#include "logs/rules.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define PIECE 4
#define STRIDE 4
#define WINDOW (PIECE + STRIDE - 1)
#define FILTER_BITS 16
#define BUCKET_BITS 12
/* Evidence stands at the front of a line, and the limit bounds the patterns' work. */
#define MATCH_BYTES 2048U
#define CUT_LITERAL_MIN 12
#define USES_BEFORE_JIT 50

const struct rule rule_table[] = {
#include "logs/rules.def"
};
const size_t rule_count = ARRAY_SIZE(rule_table);

/* Lines that are told by their shape, not by a row. */
static const struct rule chatter = {.kind = EV_CHATTER};
static const struct rule error_line = {
	.kind = EV_ERROR, .cause = CAUSE_UNEXPLAINED, .flags = COMMON};
static const struct rule shell_says_killed = {.kind = EV_CRASH, .flags = COMMON};

enum group {
	MODEL,
	DETAIL,
	DEVICE,
	METHOD,
	PATH,
	PORT,
	STATUS,
	TASK,
	COUNT,
	SIZE,
	MS,
	SECONDS,
	GROUPS
};
static const char *const group_names[GROUPS] = {"model", "detail", "device", "method",
						"path",	 "port",   "status", "task",
						"count", "size",   "ms",     "seconds"};

#define CAPTURES_MAX 8

struct pattern {
	pcre2_code *code;
	unsigned uses;
	bool jit;
	enum group groups[CAPTURES_MAX]; /* by capture number */
};

struct piece {
	uint32_t bytes;
	uint16_t rule;
	uint16_t next; /* in the same bucket; 0 ends the chain */
	uint8_t offset, literal_len;
};

struct matcher {
	bool filter[1 << FILTER_BITS]; /* whether some piece has this hash */
	uint16_t buckets[1 << BUCKET_BITS];
	struct piece pieces[1 + STRIDE * ARRAY_SIZE(rule_table)];
	struct pattern patterns[ARRAY_SIZE(rule_table)];
	pcre2_match_data *data;
};

static inline uint32_t load_piece(const char *at)
{
	uint32_t bytes;

	memcpy(&bytes, at, sizeof(bytes));
	return bytes | UINT32_C(0x20202020); /* the same for either case */
}

static inline uint32_t hash(uint32_t bytes)
{
	return bytes * UINT32_C(0x9e3779b1) >> (32 - FILTER_BITS);
}

/* What most lines are made of. Literals are looked for by other pieces, where they have any. */
static const char everyday[] =
	"slot launch_slot_: id  0 | task 1 | processing task, is_child = srv  params_from_: "
	"Chat format: update_slots: all slots are idle print_timing: prompt eval time = ms / "
	"tokens ( ms per token, tokens per second) total time = release: stop processing: "
	"n_tokens = truncated = get_availabl: selected slot by LRU, updating prompt cache "
	"memory_seq_rm batch.n_tokens done request: POST /v1/chat/completions 127.0.0.1 "
	"new prompt, n_ctx_slot = n_keep = processing progress, n_past = log_server_r: ";

/* The stretch of the literal that has the fewest such pieces. */
static size_t rarest_window(const bool *is_everyday, const char *literal)
{
	size_t best = 0;
	int fewest = STRIDE + 1;

	for (size_t start = 0; start + WINDOW <= strlen(literal) && fewest; start++) {
		int shared = 0;

		for (size_t i = 0; i < STRIDE; i++)
			shared += is_everyday[hash(load_piece(literal + start + i))];
		if (shared < fewest) {
			fewest = shared;
			best = start;
		}
	}
	return best;
}

struct matcher *matcher_new(void)
{
	struct matcher *m = xcalloc(1, sizeof(*m));
	AUTOFREE bool *is_everyday = xcalloc(ARRAY_SIZE(m->filter), sizeof(bool));
	uint16_t used = 0;

	for (size_t i = 0; i + PIECE < sizeof(everyday); i++)
		is_everyday[hash(load_piece(everyday + i))] = true;
	for (size_t rule = 0; rule < rule_count; rule++) {
		const char *literal = rule_table[rule].literal;
		const size_t window = rarest_window(is_everyday, literal);

		for (size_t offset = window; offset < window + STRIDE; offset++) {
			const uint32_t bytes = load_piece(literal + offset);
			uint16_t *bucket = &m->buckets[hash(bytes) % ARRAY_SIZE(m->buckets)];

			m->pieces[++used] =
				(struct piece){bytes, (uint16_t)rule, *bucket, (uint8_t)offset,
					       (uint8_t)strlen(literal)};
			*bucket = used;
			m->filter[hash(bytes)] = true;
		}
	}
	m->data = must_exist(pcre2_match_data_create(CAPTURES_MAX, NULL));
	return m;
}

void matcher_free(struct matcher *m)
{
	if (!m)
		return;
	array_foreach(p, m->patterns)
		pcre2_code_free(p->code);
	pcre2_match_data_free(m->data);
	free(m);
}

static void compile(struct pattern *p, const char *text)
{
	PCRE2_SPTR entry;
	PCRE2_SIZE where;
	uint32_t names, entry_size;
	int problem;

	p->code = must_exist(pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
					   PCRE2_DUPNAMES | PCRE2_NO_AUTO_CAPTURE, &problem, &where,
					   NULL));
	pcre2_pattern_info(p->code, PCRE2_INFO_NAMECOUNT, &names);
	pcre2_pattern_info(p->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
	pcre2_pattern_info(p->code, PCRE2_INFO_NAMETABLE, &entry);
	for (; names--; entry += entry_size)
		for (enum group g = 0; g < GROUPS; g++)
			if (streq((const char *)entry + 2, group_names[g]))
				p->groups[entry[1]] = g;
}

/* "8148.38 MiB" or a number of bytes. llama.cpp's "MB" is MiB too. */
static int64_t parse_size(struct span s)
{
	int64_t whole;

	if (!span_has(s, "M"))
		return span_number(s);
	take_digits(&s, 9, &whole);
	return whole * MIB + take_fraction(&s) * MIB / 1000000;
}

static void store(struct event *e, enum group group, struct span value)
{
	int64_t whole;

	switch (group) {
	case MODEL:
		e->model = value;
		break;
	case DETAIL:
		e->detail = value;
		break;
	case DEVICE:
		e->device = value;
		break;
	case METHOD:
		e->method = value;
		break;
	case PATH:
		e->path = value;
		break;
	case PORT:
	case STATUS:
		take_digits(&value, 5, &whole);
		*(group == PORT ? &e->port : &e->status) = (int)whole;
		break;
	case TASK:
	case COUNT:
		take_digits(&value, 10, group == TASK ? &e->task : &e->count);
		break;
	case SIZE:
		e->size = parse_size(value);
		break;
	default:
		take_digits(&value, 9, &whole);
		e->duration = (whole * SEC + take_fraction(&value)) / (group == MS ? 1000 : 1);
	}
}

static bool match_pattern(struct matcher *m, size_t rule, struct span line, struct event *e)
{
	struct pattern *p = &m->patterns[rule];

	if (!p->code)
		compile(p, rule_table[rule].pattern);
	if (++p->uses == USES_BEFORE_JIT)
		p->jit = pcre2_jit_compile(p->code, PCRE2_JIT_COMPLETE) == 0;

	const int n = (p->jit ? pcre2_jit_match : pcre2_match)(p->code, (PCRE2_SPTR)line.at,
							       line.len, 0, 0, m->data, NULL);
	const PCRE2_SIZE *at = pcre2_get_ovector_pointer(m->data);

	for (int i = 1; i < n; i++)
		if (at[2 * i] != PCRE2_UNSET)
			store(e, p->groups[i],
			      (struct span){line.at + at[2 * i], at[2 * i + 1] - at[2 * i]});
	return n > 0;
}

/* Go's form: "68.6µs", "495.1ms", "1h5m0.33s". 0 if it is cut short. */
static usec_t parse_go_duration(struct span s)
{
	usec_t sum = 0;
	int64_t whole;

	for (int parts = 0; parts < 3 && take_digits(&s, 6, &whole); parts++) {
		const int64_t millionths = whole * 1000000 + take_fraction(&s);

		if (take(&s, "ms"))
			return millionths / 1000;
		if (take(&s, "s") || (sum && span_is(s, ">"))) /* after minutes come seconds */
			return sum + millionths;
		if (take(&s, "h"))
			sum += whole * HOUR;
		else if (take(&s, "m"))
			sum += whole * MINUTE;
		else /* µs in whatever encoding, or ns */
			return s.len && s.at[s.len - 1] == 's' ? MAX(whole, 1) : 0;
	}
	return 0;
}

/* IP "POST PATH HTTP/1.1" STATUS BYTES "AGENT" DURATION; a pager may have cut off the end. */
static inline bool parse_request(struct span s, struct event *e)
{
	int64_t status;

	take_until(&s, '"');
	e->method = take_word(&s, ' ');
	e->path = take_word(&s, ' ');
	if (!take(&s, "HTTP/1.1\""))
		take_until(&s, '"');
	if (!take(&s, " ") || take_digits(&s, 3, &status) != 3)
		return false;
	e->status = (int)status;
	if (status == 200 && span_is(e->method, "GET") && !span_starts(e->path, "/upstream/"))
		return true; /* a poll, as most requests are */
	take(&s, " ");
	take(&s, "-1");
	take_digits(&s, 15, &e->size);

	const char *end = take(&s, " \"") && s.len ? memrchr(s.at, '"', s.len) : NULL;

	if (end) {
		e->agent = take_bytes(&s, (size_t)(end - s.at));
		e->duration = take(&s, "\" ") ? parse_go_duration(s) : 0;
	}
	return true;
}

/* Takes "0.02.594.785 E ", and returns the level or NUL. */
static inline char take_uptime(struct span *line, usec_t *ret)
{
	struct span s = *line;
	int64_t minutes, seconds, ms, us;

	if (!take_digits(&s, 7, &minutes) || !take(&s, ".") || take_digits(&s, 2, &seconds) != 2 ||
	    !take(&s, ".") || take_digits(&s, 3, &ms) != 3 || !take(&s, ".") ||
	    take_digits(&s, 3, &us) != 3 || !take(&s, " "))
		return 0;
	*ret = minutes * MINUTE + seconds * SEC + ms * MSEC + us;
	*line = s;
	return s.len > 1 && s.at[1] == ' ' ? *s.at : 0;
}

/* In router mode, llama-server puts a child's port before that child's lines: "[44039] ". */
static inline void take_child(struct span *line, int64_t *ret)
{
	struct span s = *line;
	int64_t port;

	if (take(&s, "[") && take_digits(&s, 5, &port) && take(&s, "] ")) {
		*line = s;
		*ret = port;
	}
}

static inline bool reads_as_error(struct span line)
{
	static const char *const openings[] = {"error: ", "Error: ",	   "E ",     "ERR [",
					       " ERR [",  "docker: Error", "panic: "};

	array_foreach(opening, openings)
		if (span_peek(line) == **opening && span_starts(line, *opening))
			return true;
	return false;
}

static inline bool holds_literal(const char *at, const struct piece *p)
{
	const char *literal = rule_table[p->rule].literal;
	const size_t last = p->literal_len - PIECE;

	for (size_t i = 0; i < last; i += PIECE)
		if (load_piece(at + i) != load_piece(literal + i))
			return false;
	return load_piece(at + last) == load_piece(literal + last);
}

/* Rows whose literal a line holds, in the table's order. */
struct candidates {
	uint16_t rows[32];
	size_t n;
};

static void add_candidates(const struct matcher *m, struct span line, size_t at,
			   struct candidates *c)
{
	const uint32_t bytes = load_piece(line.at + at);

	for (uint16_t i = m->buckets[hash(bytes) % ARRAY_SIZE(m->buckets)]; i;
	     i = m->pieces[i].next) {
		const struct piece *p = &m->pieces[i];
		size_t place = c->n;

		if (p->bytes != bytes || p->offset > at ||
		    at - p->offset + p->literal_len > line.len ||
		    !holds_literal(line.at + at - p->offset, p) || c->n == ARRAY_SIZE(c->rows))
			continue;
		for (; place && c->rows[place - 1] > p->rule; place--)
			c->rows[place] = c->rows[place - 1];
		c->rows[place] = p->rule;
		c->n++;
	}
}

/* The samples of a stretch are tested without a branch, which no CPU could predict. */
static void find_candidates(const struct matcher *m, struct span line, struct candidates *c)
{
	const size_t samples = line.len / STRIDE;

	c->n = 0;
	for (size_t first = 0; first < samples; first += 64) {
		uint64_t hits = 0;

#pragma GCC unroll 4
		for (size_t i = MIN(first + 64, samples); i > first; i--)
			hits = hits * 2 + m->filter[hash(load_piece(line.at + (i - 1) * STRIDE))];
		for (; hits; hits &= hits - 1)
			add_candidates(m, line, (first + (size_t)__builtin_ctzll(hits)) * STRIDE,
				       c);
	}
}

static const struct rule *match_rows(struct matcher *m, struct span line, struct event *e)
{
	struct candidates c;

	find_candidates(m, line, &c);
	for (size_t i = 0; i < c.n; i++) {
		const struct rule *rule = &rule_table[c.rows[i]];

		if (!rule->pattern || match_pattern(m, c.rows[i], line, e))
			return rule->kind != EV_REQUEST || parse_request(line, e) ? rule : &chatter;
	}
	return NULL;
}

/* The row whose literal a pager's ">" has cut in two, if what is left can mean one cause only. */
static const struct rule *match_cut_literal(struct span line)
{
	const struct rule *found = NULL;

	array_foreach(rule, rule_table) {
		const size_t most = MIN(strlen(rule->literal), line.len);

		for (size_t len = CUT_LITERAL_MIN; len < most; len++) {
			if (strncasecmp(line.at + line.len - 1 - len, rule->literal, len) != 0)
				continue;
			if (found && (found->cause != rule->cause || found->kind != rule->kind))
				return NULL;
			found = found ?: rule;
		}
	}
	return found && found->cause && (found->kind == EV_TROUBLE || found->kind == EV_FAULT)
		       ? found
		       : NULL;
}

bool matcher_match(struct matcher *m, struct span line, struct event *ret)
{
	static const struct event blank;

	*ret = blank;
	ret->text = line;
	line.len = MIN(line.len, MATCH_BYTES);
	if (take(&line, "[INFO] Request ")) { /* most lines, so they skip the search */
		ret->rule = parse_request(line, ret) ? &rule_table[0] : &chatter;
		return true;
	}

	take_child(&line, &ret->pid);

	const char level = take_uptime(&line, &ret->uptime);

	/* Debug lines quote the chats. */
	ret->rule = level == 'D' ? NULL : match_rows(m, line, ret);
	if (level != 'D' && (!ret->rule || ret->rule->cause == CAUSE_UNEXPLAINED) && is_cut(line))
		ret->rule = match_cut_literal(line) ?: ret->rule;
	if (ret->rule)
		return true;
	if (level == 'E' || reads_as_error(line))
		ret->rule = &error_line;
	else if (span_is(line, "Killed") || span_is(line, "Aborted"))
		ret->rule = &shell_says_killed;
	return ret->rule;
}
