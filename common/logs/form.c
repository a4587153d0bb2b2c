#include "logs/form.h"

#include <endian.h>

#define RECORD_SEPARATOR "\036"
#define TIME_FIELD "__REALTIME_TIMESTAMP"

static usec_t field_time(struct span value)
{
	int64_t time;

	return take_digits(&value, 17, &time) ? time : 0;
}

static void entry_set(struct entry *e, struct span key, struct span value)
{
	if (span_is(key, "MESSAGE")) {
		strbuf_truncate(&e->message, 0);
		strbuf_add(&e->message, value.at, value.len);
		e->has_message = true;
	} else if (span_is(key, TIME_FIELD)) {
		e->time = field_time(value);
	} else if (span_is(key, "_HOSTNAME")) {
		span_copy(e->host, value);
	} else if (span_is(key, "_PID")) {
		take_digits(&value, 10, &e->pid);
	} else if (span_is(key, "SYSLOG_IDENTIFIER") ||
		   (span_is(key, "_TRANSPORT") && span_is(value, "kernel"))) {
		span_copy(e->program, value);
	} else if (span_is(key, "UNIT") || span_is(key, "USER_UNIT") ||
		   span_is(key, "CONTAINER_NAME") ||
		   (!e->about_unit && span_is(key, "_SYSTEMD_USER_UNIT"))) {
		span_copy(e->unit, value);
		e->about_unit = *key.at != '_';
	} else if (!*e->unit && span_is(key, "_SYSTEMD_UNIT")) {
		span_copy(e->unit, value);
	}
}

static void entry_clear(struct entry *e, usec_t time)
{
	strbuf_truncate(&e->message, 0);
	e->host[0] = e->program[0] = e->unit[0] = '\0';
	e->has_message = e->about_unit = false;
	e->pid = 0;
	e->time = time;
}

/* Ends the entry, and says whether it makes a record. */
static bool entry_deliver(struct form *f, struct record *ret)
{
	struct entry *e = &f->entry;

	f->delivered = true;
	if (!e->message.len)
		return false;
	record_init(ret, (struct span){e->message.data, e->message.len}, false);
	ret->time = e->time;
	ret->host = SPAN(e->host);
	ret->program = SPAN(e->program);
	ret->unit = SPAN(e->unit);
	ret->pid = e->pid;
	if (memchr(e->message.data, '\033', e->message.len))
		ret->text.len = strip_colours(e->message.data, e->message.len);
	return true;
}

/* The length of the field name that the line begins with. */
static size_t key_length(struct span line)
{
	size_t len = 0;

	while (len < line.len &&
	       (is_upper(line.at[len]) || line.at[len] == '_' || (len && is_digit(line.at[len]))))
		len++;
	return len;
}

static bool take_field(struct form *f, struct span line)
{
	const struct span key = take_bytes(&line, key_length(line));

	if (!key.len || !take(&line, "="))
		return false;
	entry_set(&f->entry, key, line);
	return true;
}

/* In an export, a value with control characters follows its name as a size and the raw bytes. */
static int read_binary_field(struct form *f, struct span name)
{
	char key[32];
	struct span data;
	uint64_t size;

	span_copy(key, name);

	int r = lines_peek(&f->lines, sizeof(size), &data);

	if (r < 0 || data.len < sizeof(size))
		return r;
	memcpy(&size, data.at, sizeof(size));
	size = le64toh(size);
	if (size > UINT32_MAX) /* text, so the line was no field name */
		return 0;
	r = lines_peek(&f->lines, sizeof(size) + size, &data);
	if (r < 0)
		return r;
	take_bytes(&data, sizeof(size));
	entry_set(&f->entry, SPAN(key), take_bytes(&data, MIN(data.len, size)));
	return lines_skip(&f->lines, sizeof(size) + size + 1);
}

static int read_export(struct form *f, struct span line, struct record *ret)
{
	if (!line.len)
		return f->entry.has_message && entry_deliver(f, ret);
	if (key_length(line) == line.len)
		return read_binary_field(f, line);
	take_field(f, line);
	return 0;
}

static void set_json_field(struct form *f, const cJSON *field)
{
	CLEANUP(strbuf_done) struct strbuf bytes = {0};

	if (cJSON_IsString(field))
		strbuf_puts(&bytes, field->valuestring);
	json_foreach(byte, field)
		if (cJSON_IsNumber(byte))
			strbuf_putc(&bytes, (char)byte->valueint);

	struct span value = {strbuf_str(&bytes), bytes.len};

	/* Docker's json-file driver has names of its own. */
	if (streq(field->string, "time"))
		stamp_take(&f->calendar, &value, &f->entry.time);
	else if (field->string)
		entry_set(&f->entry,
			  streq(field->string, "log") ? SPAN("MESSAGE") : SPAN(field->string),
			  value);
}

/* An object that is no log entry, such as a pasted reply body, stays text. */
static bool read_json(struct form *f, struct span text, struct record *ret)
{
	AUTOJSON cJSON *object = NULL;

	if (json_parse(text.at, text.len, &object, NULL) == 0)
		json_foreach(field, object)
			set_json_field(f, field);
	if (!f->entry.has_message)
		entry_set(&f->entry, SPAN("MESSAGE"), text);
	return entry_deliver(f, ret);
}

static bool read_indented_json(struct form *f, struct span line, struct record *ret)
{
	const bool inside = !f->json.len || span_peek(line) == '\t' || span_peek(line) == ' ';

	strbuf_add(&f->json, line.at, line.len);
	strbuf_putc(&f->json, '\n');
	if (inside && f->json.len < LINE_MAX_BYTES)
		return false;

	const bool found = read_json(f, (struct span){f->json.data, f->json.len}, ret);

	strbuf_truncate(&f->json, 0);
	return found;
}

/* "program[pid]:" or "kernel:" */
static bool parse_program(struct span word, struct record *r)
{
	if (!word.len || word.at[word.len - 1] != ':')
		return false;
	word.len--;

	const struct span program = take_word(&word, '[');
	int64_t pid = 0;

	if (word.len ? !take_digits(&word, 10, &pid) || !span_is(word, "]")
		     : !span_is(program, "kernel"))
		return false;
	r->program = program;
	r->pid = pid;
	return true;
}

/* What journalctl and syslog put between the time and the message. */
static bool take_sender(struct span *s, struct record *r)
{
	struct span rest = *s;
	const struct span first = take_word(&rest, ' ');

	if (!parse_program(first, r)) {
		if (span_peek(first) == '[' || !parse_program(take_word(&rest, ' '), r))
			return false;
		r->host = first;
	}
	*s = rest;
	return true;
}

/* docker compose's "name  | " */
static void take_container(struct span *s, struct record *r)
{
	struct span rest = *s;
	const struct span name = take_word(&rest, ' ');

	take_spaces(&rest);
	if (!name.len || name.len > 64 || name.at[name.len - 1] == ':' || !take(&rest, "| "))
		return;
	r->program = name;
	*s = rest;
}

static struct span moved(struct span s, const char *from, const char *to)
{
	return s.len ? (struct span){to + (s.at - from), s.len} : s;
}

static bool take_new_sender(struct form *f, struct record *r)
{
	const struct span line = r->text;

	if (!take_sender(&r->text, r))
		return false;

	/* Those that come back stay; the ever new ones of cron and sshd share the last place. */
	struct known_sender *slot = f->senders;

	while (slot < f->senders + ARRAY_SIZE(f->senders) - 1 && TAKE(slot->used))
		slot++;
	slot->len = line.len - r->text.len <= sizeof(slot->text) ? line.len - r->text.len : 0;
	memcpy(slot->text, line.at, slot->len);
	slot->host = moved(r->host, line.at, slot->text);
	slot->program = moved(r->program, line.at, slot->text);
	slot->pid = r->pid;
	f->last_sender = slot->len ? slot : NULL;
	return true;
}

/* take_sender(), by way of those that were seen lately. */
static inline bool take_known_sender(struct form *f, struct record *r)
{
	const struct span line = r->text;
	struct known_sender *known = f->last_sender;

	for (size_t i = 0; !known || !known->len || known->len > line.len ||
			   !same_bytes(line.at, known->text, known->len);
	     i++) {
		if (i == ARRAY_SIZE(f->senders))
			return take_new_sender(f, r);
		known = &f->senders[i];
	}
	take_bytes(&r->text, known->len);
	r->host = known->host;
	r->program = known->program;
	r->pid = known->pid;
	known->used = true;
	f->last_sender = known;
	return true;
}

/* A line that does not begin with a time, and is no field or JSON either. */
static void read_unstamped(struct form *f, struct record *r)
{
	/* journalctl indents the further lines of a message. */
	if (f->last_sender && span_starts(r->text, "        ")) {
		r->time = f->last_time;
		r->host = f->last_sender->host;
		r->program = f->last_sender->program;
		r->pid = f->last_sender->pid;
		return;
	}
	take_container(&r->text, r);
	if (r->program.len)
		stamp_take(&f->calendar, &r->text, &r->time);
}

static int read_line(struct form *f, struct span line, struct record *ret)
{
	record_init(ret, line, true);
	if (!f->export && !f->json.len && stamp_take(&f->calendar, &ret->text, &ret->time)) {
		f->last_time = ret->time;
		if (take_known_sender(f, ret))
			return 1;
		if (span_starts(ret->text, "[s=")) { /* the head of a verbose entry */
			f->next_time = ret->time;
			return entry_deliver(f, ret);
		}
		/* dmesg counts from boot, which cannot be set against the other lines' times. */
		ret->time = wall_time(ret->time);
		return 1;
	}
	f->export |= span_starts(line, "__CURSOR=") || span_starts(line, TIME_FIELD "=");
	if (f->export)
		return read_export(f, line, ret);
	if (f->json.len || span_is(line, "{"))
		return read_indented_json(f, line, ret);

	struct span rest = line;

	if (take(&rest, "    ") && take_field(f, rest))
		return 0;
	rest = line;
	if (!take(&rest, RECORD_SEPARATOR))
		take(&rest, "data: ");
	if (span_peek(rest) == '{')
		return read_json(f, rest, ret);
	read_unstamped(f, ret);
	return line.len > 0;
}

int form_next(struct form *f, struct record *ret)
{
	for (;;) {
		struct span line;

		if (f->delivered)
			entry_clear(&f->entry, TAKE(f->next_time));
		f->delivered = false;

		int r = lines_next(&f->lines, &line);

		/* While an export grows, its last entry may be incomplete. */
		if (r == 0 && f->entry.has_message && (!f->lines.growing || f->lines.ended))
			return entry_deliver(f, ret);
		if (r <= 0)
			return r;
		r = read_line(f, line, ret);
		if (r != 0)
			return r;
	}
}

void form_done(struct form *f)
{
	lines_done(&f->lines);
	strbuf_done(&f->entry.message);
	strbuf_done(&f->json);
}

usec_t form_line_time(struct form *f, struct span line)
{
	struct record ignored;
	usec_t time = 0;

	if (take_past(&line, TIME_FIELD)) {
		while (line.len && !is_digit(*line.at))
			take_bytes(&line, 1);
		return field_time(line);
	}
	if (!span_starts(line, "{\"log\":") || !take_past(&line, ",\"time\":\""))
		take_container(&line, &ignored);
	if (!stamp_take(&f->calendar, &line, &time))
		return 0;
	return wall_time(time) || take_sender(&line, &ignored) ? time : 0;
}
