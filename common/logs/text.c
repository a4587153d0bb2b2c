/* The source for a log in a file, a pipe or memory: where to begin in it, and how to go on. */
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>

#include "logs/form.h"

/* Read before the first line that counts, to learn which models run and what is in flight. */
#define CONTEXT_BYTES (2 * MIB)
#define SNIFF_BYTES (64 * KIB)
#define LARGE_BYTES (4 * MIB)

struct text {
	struct source source;
	struct form form;
	const char *path;
	bool entries;	 /* an entry takes several lines */
	off_t first_new; /* records that end here or earlier are context */
};

static struct stat file_status(const struct text *t)
{
	struct stat st = {0};

	fstat(t->form.lines.fd, &st);
	return st;
}

/* Starts over if logrotate has replaced or emptied the file. */
static void follow_rotation(struct text *t)
{
	const struct stat now = file_status(t);
	struct lines reopened;
	struct stat named;

	if (now.st_size < lines_offset(&t->form.lines)) {
		lines_seek(&t->form.lines, 0);
		t->first_new = 0;
	} else if (!streq(t->path, "-") && stat(t->path, &named) == 0 &&
		   named.st_ino != now.st_ino && lines_open(&reopened, t->path, false, NULL) == 0) {
		lines_done(&t->form.lines);
		t->form.lines = reopened;
		t->form.lines.growing = true;
		t->first_new = 0;
	}
}

static int text_next(struct source *s, struct record *ret)
{
	struct text *t = (struct text *)s;
	const struct lines *l = &t->form.lines;
	const int r = form_next(&t->form, ret);

	if (r > 0)
		ret->context = lines_offset(l) <= t->first_new;
	else if (!l->growing || l->ended)
		s->ended = true;
	else if (l->seekable)
		follow_rotation(t);
	return r;
}

/* Tells a file from its successor, also where that is the same file, emptied and grown again. */
static int64_t fingerprint(const struct text *t, off_t offset)
{
	unsigned char before[256];
	const size_t len = (size_t)MIN(offset, (off_t)sizeof(before));
	int64_t sum = 0;

	if (pread(t->form.lines.fd, before, len, offset - (off_t)len) != (ssize_t)len)
		return -1;
	for (size_t i = 0; i < len; i++)
		sum = (sum * 257 + before[i]) % INT64_C(999999999999989);
	return sum;
}

static void text_position(struct source *s, struct strbuf *to)
{
	const struct text *t = (struct text *)s;
	const off_t offset = lines_offset(&t->form.lines);

	strbuf_printf(to, "f:%" PRId64 ":%" PRId64, (int64_t)offset, fingerprint(t, offset));
}

static void text_free(struct source *s)
{
	form_done(&((struct text *)s)->form);
	free(s);
}

static inline void text_freep(struct text **t)
{
	if (*t)
		text_free(&(*t)->source);
}

static struct text *text_new(const char *name, usec_t reference)
{
	struct text *t = xcalloc(1, sizeof(*t));

	tzset();
	t->source = (struct source){
		.name = name, .next = text_next, .position = text_position, .free = text_free};
	t->form.calendar.reference = reference ?: clock_now();
	return t;
}

static int refuse_unreadable(struct span head, struct error *err)
{
	static const struct {
		const char *magic;
		const char *advice;
	} kinds[] = {
		{"\x1f\x8b", "it is compressed; pipe it through zcat"},
		{"\x28\xb5\x2f\xfd", "it is compressed; pipe it through zstdcat"},
		{"\xfd\x37zXZ", "it is compressed; pipe it through xzcat"},
		{"\xff\xfe", "it is UTF-16; pipe it through iconv -f UTF-16"},
		{"\xfe\xff", "it is UTF-16; pipe it through iconv -f UTF-16"},
		{"LPKSHHRH", "a journal file cannot come through a pipe; give its path"},
		{"GGUF", "it is a model, not a log"},
		{"SQLite format", "it is a database, not a log"},
	};

	array_foreach(kind, kinds)
		if (span_starts(head, kind->magic))
			return error_set(err, -EINVAL, "%s", kind->advice);
	if (!span_has(head, "\n") && take_past(&head, "\r") && span_has(head, "\r"))
		return error_set(err, -EINVAL,
				 "its lines end in CR alone; pipe it through tr '\\r' '\\n'");
	return 0;
}

struct order {
	usec_t last;
	size_t forward, backward; /* steps from one line's time to the next */
};

static struct order order_of(struct text *t, struct span head)
{
	struct order order = {0};

	while (head.len && !order.forward) {
		char line[1024];

		span_copy(line, take_until(&head, '\n'));

		const usec_t time = form_line_time(
			&t->form, (struct span){line, strip_colours(line, strlen(line))});

		order.forward += order.last && time > order.last;
		order.backward += time && time < order.last;
		order.last = time ?: order.last;
	}
	return order;
}

/* Learns from the first lines what kind of file it is. */
static int sniff(struct text *t, bool follow, struct error *err)
{
	struct span head;
	int r = lines_peek(&t->form.lines, follow ? 1 : SNIFF_BYTES, &head);

	if (r < 0)
		return error_set(err, r, "cannot read: %s", strerror(-r));
	r = refuse_unreadable(head, err);
	if (r < 0)
		return r;
	if (take(&head, "\xef\xbb\xbf"))
		lines_skip(&t->form.lines, 3);
	t->form.lines.pasted = span_has(head, NO_BREAK_SPACE);
	t->form.export =
		span_starts(head, "__CURSOR=") || span_starts(head, "__REALTIME_TIMESTAMP=");
	t->entries = t->form.export || span_has(head, "\n    MESSAGE=") ||
		     span_has(head, "\t\"MESSAGE\"");

	const struct order order = order_of(t, head);

	if (order.backward >= 2 && !order.forward)
		return error_set(err, -EINVAL,
				 "its newest line comes first; save it without journalctl -r");
	t->source.timed = order.last || t->entries || (follow && !t->form.lines.tail);
	return 0;
}

/* The first time that a line after the offset carries, or 0 if none does nearby. */
static usec_t time_at(struct text *t, off_t offset)
{
	struct span line;
	usec_t time = 0;

	lines_seek(&t->form.lines, offset);
	while (!time && lines_offset(&t->form.lines) < offset + 4 * SNIFF_BYTES &&
	       lines_next(&t->form.lines, &line) > 0)
		time = form_line_time(&t->form, line);
	return wall_time(time);
}

/* An offset a little before the first line at that time, by bisection. */
static off_t find_time(struct text *t, usec_t since)
{
	off_t low = 0, high = file_status(t).st_size;
	usec_t at_low = time_at(t, 0);

	while (high - low > SNIFF_BYTES) {
		const off_t middle = low + (high - low) / 2;
		const usec_t time = time_at(t, middle);

		if (!time || time < at_low) /* not in order, so no part can be ruled out */
			return 0;
		if (time < since) {
			low = middle;
			at_low = time;
		} else {
			high = middle;
		}
	}
	return low;
}

/* The offset at which the last count records begin. */
static off_t find_last(struct text *t, int64_t count)
{
	const off_t size = file_status(t).st_size;
	struct record record;

	for (off_t back = SNIFF_BYTES;; back *= 4) {
		const off_t from = MAX(size - back, 0);
		int64_t found = 0;

		lines_seek(&t->form.lines, from);
		while (form_next(&t->form, &record) > 0)
			found++;
		if (found <= count && from > 0)
			continue;
		lines_seek(&t->form.lines, from);
		for (; found > count; found--)
			form_next(&t->form, &record);
		return lines_offset(&t->form.lines);
	}
}

/* The stored offset, unless the file has been replaced or emptied since. */
static off_t resumed_offset(const struct text *t, struct span word)
{
	if (!take(&word, "f:"))
		return 0;

	const off_t offset = span_number(take_until(&word, ':'));

	return fingerprint(t, offset) == span_number(word) ? offset : 0;
}

static void seek_start(struct text *t, const struct logs_query *q, struct span resume)
{
	const off_t beginning = lines_offset(&t->form.lines);
	const off_t last = q->last ? find_last(t, q->last) : 0, resumed = resumed_offset(t, resume);
	const off_t since = q->since && t->source.timed ? find_time(t, q->since) : 0;
	const off_t start = MAX(MAX(last, resumed), since);

	t->first_new = MAX(last, resumed);

	lines_seek(&t->form.lines, start > CONTEXT_BYTES ? start - CONTEXT_BYTES : 0);
	if (start <= CONTEXT_BYTES)
		lines_skip(&t->form.lines, (uint64_t)beginning);
	t->form.delivered = true;
}

int source_open_text(struct sources *to, const char *path, struct source_options *o,
		     struct error *err)
{
	const struct logs_query *q = o->query;
	const struct span resume = take_until(&o->resume, ' ');
	CLEANUP(text_freep)
	struct text *t = text_new(streq(path, "-") ? "standard input" : path, q->until ?: q->since);

	if (q->boot)
		return error_set(err, -EINVAL,
				 "only a native journal can be read by boot; use --since");

	int r = lines_open(&t->form.lines, path, q->last && !o->follow, err);

	if (r < 0)
		return r;
	t->path = path;
	r = sniff(t, o->follow, err);
	if (r < 0)
		return r;
	if (t->form.lines.seekable && (q->since || q->last || resume.len))
		seek_start(t, q, resume);
	t->form.lines.growing = o->follow;
	t->source.label = t->entries ? "journal" : NULL;

	/* One thread is enough: those of several files would only wait for the same one reader. */
	const bool large = t->form.lines.seekable && !o->follow && !q->until && !o->reads_ahead &&
			   file_status(t).st_size - lines_offset(&t->form.lines) > LARGE_BYTES;

	o->reads_ahead |= large;
	*vec_push(to) = large ? source_read_ahead(&TAKE(t)->source) : &TAKE(t)->source;
	return 0;
}

int source_open_history(struct sources *to, const struct logs_history *history, struct error *err)
{
	CLEANUP(text_freep) struct text *t = text_new("llama-swap's log endpoint", 0);
	int r = lines_open_memory(&t->form.lines, history->data, history->len, err);

	if (r == 0)
		r = sniff(t, false, err);
	if (r < 0)
		return r;
	*vec_push(to) = &TAKE(t)->source;
	return 0;
}
