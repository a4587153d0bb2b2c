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
	*ret = (struct record){
		.text = {e->message.data, e->message.len},
		.time = e->time,
		.host = SPAN(e->host),
		.program = SPAN(e->program),
		.unit = SPAN(e->unit),
		.pid = e->pid,
	};
	if (memchr(e->message.data, '\033', e->message.len))
		ret->text.len = strip_colours(e->message.data, e->message.len);
	return true;
}

/* The length of the field name that the line begins with. */
static size_t key_length(struct span line)
{
	size_t len = 0;

	while (len < line.len && (is_upper(line.at[len]) || line.at[len] == '_' ||
				  (len && is_digit(line.at[len]))))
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
		entry_set(&f->entry, streq(field->string, "log") ? SPAN("MESSAGE") : SPAN(field->string),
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

	const struct span program = take_until(&word, '[');
	int64_t pid = 0;

	if (word.len ? !take_digits(&word, 10, &pid) || !span_is(word, "]") : !span_is(program, "kernel"))
		return false;
	r->program = program;
	r->pid = pid;
	return true;
}

/* What journalctl and syslog put between the time and the message. */
static bool take_sender(struct span *s, struct record *r)
{
	struct span rest = *s;
	const struct span first = take_until(&rest, ' ');

	if (!parse_program(first, r)) {
		if (span_peek(first) == '[' || !parse_program(take_until(&rest, ' '), r))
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
	const struct span name = take_until(&rest, ' ');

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

static void remember_head(struct form *f, struct span line, const struct record *r)
{
	const size_t len = line.len - r->text.len;

	f->head_len = len <= sizeof(f->head) ? len : 0;
	if (!f->head_len)
		return;
	memcpy(f->head, line.at, len);
	f->framed = *r;
	f->framed.host = moved(r->host, line.at, f->head);
	f->framed.program = moved(r->program, line.at, f->head);
}

static bool read_text(struct form *f, struct span line, struct record *ret)
{
	*ret = (struct record){.text = line, .one_line = true};

	bool stamped = stamp_take(&f->calendar, &ret->text, &ret->time);

	if (stamped && take_sender(&ret->text, ret)) {
		remember_head(f, line, ret);
		return true;
	}
	if (stamped && span_starts(ret->text, "[s=")) { /* the head of a verbose entry */
		f->next_time = ret->time;
		return entry_deliver(f, ret);
	}
	if (f->head_len && span_starts(line, "        ")) { /* a further line of one message */
		*ret = f->framed;
		ret->text = line;
		return true;
	}
	if (!stamped) {
		take_container(&ret->text, ret);
		stamped = ret->program.len && stamp_take(&f->calendar, &ret->text, &ret->time);
	}
	/* dmesg counts from boot, which cannot be set against the other lines' times. */
	if (stamped && !wall_time(ret->time))
		ret->time = 0;
	return true;
}

static int read_line(struct form *f, struct span line, struct record *ret)
{
	if (f->head_len && line.len >= f->head_len && memcmp(line.at, f->head, f->head_len) == 0) {
		*ret = f->framed;
		ret->text = (struct span){line.at + f->head_len, line.len - f->head_len};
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
	return line.len && read_text(f, line, ret);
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
