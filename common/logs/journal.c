/*
 * The sources for systemd's journal. The unit's lines and the system's are read through separate
 * handles, because every further match slows sd_journal_next() down for all entries.
 */
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "logs/libsystemd.h"
#include "logs/lines.h"
#include "logs/source.h"

/* Read before the first entry that counts, to learn which models run and what is in flight. */
#define CONTEXT_ENTRIES 10000

struct journal {
	struct source source;
	sd_journal *handle;
	bool system;  /* the kernel's and systemd's entries, not the unit's own */
	bool several; /* units */
	bool follow;
	char *only_host;   /* NULL if there may be several */
	bool at_entry;	   /* the current entry is still to be returned */
	int64_t context;   /* entries left that are context */
	usec_t newer_than; /* entries up to this time are context as well */
	usec_t last_time;
	bool has_read;
	/* A field lasts only until the next is read. */
	char host[72], program[64], about[128];
	struct strbuf plain;
};

/* The fields by which the entries of a service are known, the most trustworthy first. */
static const char *const unit_fields[] = {"_SYSTEMD_UNIT", "_SYSTEMD_USER_UNIT", "CONTAINER_NAME",
					  "SYSLOG_IDENTIFIER"};

static struct span field_value(const void *data, size_t len, const char *field)
{
	const size_t skip = MIN(strlen(field) + 1, len);

	return (struct span){(const char *)data + skip, len - skip};
}

static inline struct span field(sd_journal *handle, const char *name)
{
	const void *data;
	size_t len;

	return sd.journal_get_data(handle, name, &data, &len) < 0 ? (struct span){0}
								  : field_value(data, len, name);
}

static void field_values(sd_journal *handle, const char *name, struct strv *ret)
{
	const void *data;
	size_t len;

	if (sd.journal_query_unique(handle, name) < 0)
		return;
	while (sd.journal_enumerate_available_unique(handle, &data, &len) > 0) {
		const struct span value = field_value(data, len, name);

		strv_take(ret, xstrndup(value.at, value.len));
	}
}

static void read_sender(struct journal *j, struct record *r)
{
	span_copy(j->program, field(j->handle, "SYSLOG_IDENTIFIER"));
	span_copy(j->about, field(j->handle, "UNIT"));
	if (!*j->about)
		span_copy(j->about, field(j->handle, "USER_UNIT"));
	r->pid = span_number(field(j->handle, "_PID")) % INT32_MAX;
	r->unit = SPAN(j->about);
	r->program = SPAN(*j->program ? j->program : "kernel");
}

static int journal_next(struct source *s, struct record *ret)
{
	struct journal *j = (struct journal *)s;
	const int r = TAKE(j->at_entry) ? 1 : sd.journal_next(j->handle);
	uint64_t time = 0;

	if (r <= 0) {
		s->ended = !j->follow;
		if (j->follow)
			sd.journal_process(j->handle); /* notices new and rotated files */
		return r;
	}
	sd.journal_get_realtime_usec(j->handle, &time);
	j->last_time = (usec_t)time;
	j->has_read = true;
	record_init(ret, (struct span){0}, false);
	ret->time = j->last_time;
	ret->context = j->context > 0 || j->last_time <= j->newer_than;
	j->context -= j->context > 0;
	if (!j->only_host)
		span_copy(j->host, field(j->handle, "_HOSTNAME"));
	ret->host = SPAN(j->only_host ?: j->host);
	if (j->system)
		read_sender(j, ret);
	else if (j->several)
		ret->pid = span_number(field(j->handle, "_PID")) % INT32_MAX;
	ret->text = field(j->handle, "MESSAGE");
	if (ret->text.len && memchr(ret->text.at, '\033', ret->text.len)) {
		strbuf_truncate(&j->plain, 0);
		strbuf_add(&j->plain, ret->text.at, ret->text.len);
		ret->text =
			(struct span){j->plain.data, strip_colours(j->plain.data, j->plain.len)};
	}
	return 1;
}

/* The time stands in for a cursor whose entry has been rotated away, or for none. */
static void journal_position(struct source *s, struct strbuf *to)
{
	struct journal *j = (struct journal *)s;
	AUTOFREE char *cursor = NULL;

	if (j->has_read)
		sd.journal_get_cursor(j->handle, &cursor);
	strbuf_printf(to, "j:%" PRId64 ":%s", MAX(j->last_time, j->newer_than), cursor ?: "");
}

static void journal_free(struct source *s)
{
	struct journal *j = (struct journal *)s;

	if (j->handle)
		sd.journal_close(j->handle);
	free(j->only_host);
	strbuf_done(&j->plain);
	free(j);
}

static inline void journal_freep(struct journal **j)
{
	if (*j)
		journal_free(&(*j)->source);
}

enum source_kind source_kind(const char *path)
{
	struct stat st;
	char magic[8];

	if (streq(path, "-") || stat(path, &st) < 0)
		return SOURCE_TEXT;
	if (!S_ISREG(st.st_mode))
		return S_ISDIR(st.st_mode) ? SOURCE_JOURNAL_FOLDER : SOURCE_TEXT;

	CLEANUP(closep) const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (read(fd, magic, sizeof(magic)) == sizeof(magic) && memcmp(magic, "LPKSHHRH", 8) == 0)
		return SOURCE_JOURNAL_FILE;
	return SOURCE_TEXT;
}

/* The first journal file in or just under the folder that we may not read, or NULL. */
static char *find_closed_file(const char *folder)
{
	AUTOFREE char *pattern = xasprintf("%s/{,*/}*.journal", folder);
	char *closed = NULL;
	glob_t found;

	if (access(folder, R_OK) < 0)
		return errno == EACCES ? xstrdup(folder) : NULL;
	if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
		return NULL;
	for (size_t i = 0; i < found.gl_pathc && !closed; i++)
		if (access(found.gl_pathv[i], R_OK) < 0)
			closed = xstrdup(found.gl_pathv[i]);
	globfree(&found);
	return closed;
}

static int journal_new(const struct strv *paths, bool follow, struct journal **ret,
		       struct error *err)
{
	CLEANUP(journal_freep) struct journal *j = xcalloc(1, sizeof(*j));
	CLEANUP(strv_done) struct strv hosts = {0};
	int r = libsystemd_load(err);

	if (r < 0)
		return r;
	j->follow = follow;
	j->source = (struct source){
		.name = paths->n ? paths->items[0] : "the journal",
		.label = "journal",
		.timed = true,
		.next = journal_next,
		.position = journal_position,
		.free = journal_free,
	};
	if (!paths->n)
		r = sd.journal_open(&j->handle, SD_JOURNAL_LOCAL_ONLY);
	else if (source_kind(paths->items[0]) == SOURCE_JOURNAL_FOLDER)
		r = sd.journal_open_directory(&j->handle, paths->items[0], 0);
	else
		r = sd.journal_open_files(&j->handle, (const char **)paths->items, 0);
	if (r == 0 && follow)
		r = sd.journal_get_fd(j->handle); /* watches for new files from now on */
	if (r == -EBADMSG || r == -ENODATA || r == -EPROTONOSUPPORT)
		return error_set(err, r, "the journal file is damaged, or from a newer systemd");
	if (r < 0)
		return error_set(err, r, "cannot open: %s", strerror(-r));
	field_values(j->handle, "_HOSTNAME", &hosts);
	if (hosts.n == 1 && !follow)
		j->only_host = xstrdup(hosts.items[0]);
	*ret = TAKE(j);
	return 0;
}

static void journal_match(sd_journal *handle, const struct strv *any_of, const char *boot)
{
	sd.journal_flush_matches(handle);
	vec_foreach(match, any_of) {
		sd.journal_add_match(handle, *match, 0);
		if (boot)
			sd.journal_add_match(handle, boot, 0);
		sd.journal_add_disjunction(handle);
	}
}

/* The time of the first entry with that field and value, or 0. */
static usec_t first_time(sd_journal *handle, const char *name, const char *value)
{
	AUTOFREE char *match = xasprintf("%s=%s", name, value);
	uint64_t time = 0;

	sd.journal_flush_matches(handle);
	if (sd.journal_add_match(handle, match, 0) >= 0 && sd.journal_seek_head(handle) >= 0 &&
	    sd.journal_next(handle) > 0)
		sd.journal_get_realtime_usec(handle, &time);
	return (usec_t)time;
}

/* Collects "FIELD=value" for the named unit, or container, or failing those program. */
static void find_unit(sd_journal *handle, const char *name, struct strv *matches)
{
	AUTOFREE char *unit =
		xasprintf("%s%s", name,
			  endswith(name, ".service") || endswith(name, ".scope") ? "" : ".service");

	for (size_t i = 0; i < ARRAY_SIZE(unit_fields); i++) {
		const char *value = *unit_fields[i] == '_' ? unit : name;

		if ((i + 1 < ARRAY_SIZE(unit_fields) || !matches->n) &&
		    first_time(handle, unit_fields[i], value))
			strv_pushf(matches, "%s=%s", unit_fields[i], value);
	}
}

/* The same for whatever has llama in its name, and those names. */
static void find_llamas(sd_journal *handle, struct strv *matches, struct strv *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(unit_fields); i++) {
		CLEANUP(strv_done) struct strv values = {0};

		if (i + 1 < ARRAY_SIZE(unit_fields) || !matches->n)
			field_values(handle, unit_fields[i], &values);
		vec_foreach(value, &values)
			if (names_llama(SPAN(*value))) {
				strv_pushf(matches, "%s=%s", unit_fields[i], *value);
				strv_push(names, *value);
			}
	}
}

static int explain_no_unit(sd_journal *handle, const struct strv *paths, const char *unit,
			   struct error *err)
{
	CLEANUP(strv_done) struct strv matches = {0}, names = {0};
	AUTOFREE char *closed = paths->n ? find_closed_file(paths->items[0])
					 : find_closed_file("/var/log/journal") ?: find_closed_file("/run/log/journal");

	if (closed)
		return error_set(
			err, -EACCES,
			"no permission to read %s; run as root, or join the group that may: "
			"sudo usermod -aG systemd-journal $USER",
			closed);
	sd.journal_flush_matches(handle);
	if (sd.journal_seek_head(handle) < 0 || sd.journal_next(handle) <= 0)
		return error_set(err, -ENODATA, "it is empty%s",
				 paths->n ? "" : "; if llama-swap logs elsewhere, name that file");
	find_llamas(handle, &matches, &names);

	AUTOFREE char *others = strv_join(&names, ", ");

	return error_set(err, -ENODATA, "it has no entries of the unit %s; %s%s",
			 unit ?: "llama-swap",
			 names.n ? "it has some of " : "name the right one with --unit", others);
}

/* "_BOOT_ID=…" for an id, or a place counted from the first boot (1) or back from the last (0). */
static int find_boot(sd_journal *handle, const char *boot, char **ret, struct error *err)
{
	CLEANUP(strv_done) struct strv ids = {0};
	int64_t place = 0;
	const bool by_place = strlen(boot) < 32 && parse_int(boot, &place) == 0;

	field_values(handle, "_BOOT_ID", &ids);

	AUTOFREE usec_t *starts = xcalloc(ids.n + 1, sizeof(*starts));

	for (size_t i = 0; i < ids.n; i++)
		starts[i] = first_time(handle, "_BOOT_ID", ids.items[i]);
	for (size_t i = 0; i < ids.n; i++) {
		int64_t earlier = 0;

		for (size_t k = 0; k < ids.n; k++)
			earlier += starts[k] < starts[i];
		if (by_place ? place == earlier + 1 - (place > 0 ? 0 : (int64_t)ids.n)
			     : strcaseeq(boot, ids.items[i])) {
			*ret = xasprintf("_BOOT_ID=%s", ids.items[i]);
			return 0;
		}
	}
	return error_set(err, -ENODATA, "it has no boot %s; journalctl --list-boots lists its %zu",
			 boot, ids.n);
}

/* From the entry before the first that counts, goes back to where the context begins. */
static void step_back(struct journal *j)
{
	const int steps = sd.journal_previous_skip(j->handle, j->system ? CONTEXT_ENTRIES / 50
									: CONTEXT_ENTRIES);

	j->context = 1 + MAX(steps, 0);
	j->at_entry = true;
}

static void seek_after_time(struct journal *j, usec_t time)
{
	j->newer_than = time;
	if (sd.journal_seek_realtime_usec(j->handle, (uint64_t)time) >= 0 &&
	    sd.journal_previous(j->handle) > 0)
		step_back(j);
	else
		sd.journal_seek_head(j->handle);
}

static bool seek_resume(struct journal *j, struct span word)
{
	int64_t time;

	if (!take(&word, "j:") || !take_digits(&word, 17, &time) || !take(&word, ":"))
		return false;

	AUTOFREE char *cursor = xstrndup(word.at, word.len);

	if (sd.journal_seek_cursor(j->handle, cursor) < 0 || sd.journal_next(j->handle) <= 0 ||
	    sd.journal_test_cursor(j->handle, cursor) <= 0) {
		seek_after_time(j, time);
	} else if (sd.journal_next(j->handle) > 0) {
		sd.journal_previous(j->handle);
		step_back(j);
	} else { /* nothing is new, so nothing needs a context */
		j->has_read = j->source.ended = true;
		j->last_time = time;
	}
	return true;
}

/* Goes to the last entries, and returns the time of the one before them, or 0. */
static usec_t seek_last(struct journal *j, int64_t count)
{
	const uint64_t steps = (uint64_t)MIN(count, INT32_MAX - 1) + 1;
	uint64_t time = 0;

	if (sd.journal_seek_tail(j->handle) < 0 ||
	    sd.journal_previous_skip(j->handle, steps) < (int)steps) {
		sd.journal_seek_head(j->handle);
		return 0;
	}
	sd.journal_get_realtime_usec(j->handle, &time);
	step_back(j);
	return (usec_t)time;
}

static void seek_start(struct journal *own, struct journal *system, struct source_options *o)
{
	const struct logs_query *q = o->query;
	const struct span own_word = take_until(&o->resume, ' ');
	const struct span system_word = take_until(&o->resume, ' ');
	const usec_t after = q->since ? q->since - 1 : o->follow && !q->files ? clock_now() : 0;

	if (seek_resume(own, own_word) && seek_resume(system, system_word))
		return;
	if (q->last) {
		seek_after_time(system, seek_last(own, q->last));
		return;
	}
	seek_after_time(own, after);
	seek_after_time(system, after);
}

int source_open_journal(struct sources *to, const struct strv *paths, struct source_options *o,
			struct error *err)
{
	const struct logs_query *q = o->query;
	CLEANUP(journal_freep) struct journal *own = NULL;
	CLEANUP(journal_freep) struct journal *system = NULL;
	CLEANUP(strv_done) struct strv matches = {0}, names = {0}, about = {0};
	AUTOFREE char *boot = NULL;
	int r = journal_new(paths, o->follow, &own, err);

	if (r == 0)
		r = journal_new(paths, o->follow, &system, err);
	if (r < 0)
		return r;
	find_unit(own->handle, q->unit ?: "llama-swap", &matches);
	if (!matches.n && !q->unit)
		find_llamas(own->handle, &matches, &names);
	if (!matches.n)
		return explain_no_unit(own->handle, paths, q->unit, err);
	if (q->boot && (r = find_boot(own->handle, q->boot, &boot, err)) < 0)
		return r;

	strv_push(&about, "_TRANSPORT=kernel");
	strv_push(&about, "SYSLOG_IDENTIFIER=kernel");
	strv_push(&about, "SYSLOG_IDENTIFIER=systemd-oomd");
	vec_foreach(match, &matches) {
		strv_pushf(&about, "UNIT%s", strchr(*match, '='));
		strv_pushf(&about, "USER_UNIT%s", strchr(*match, '='));
	}
	journal_match(own->handle, &matches, boot);
	journal_match(system->handle, &about, boot);
	own->several = matches.n > 1;
	own->source.selected = true;
	system->system = true;
	seek_start(own, system, o);
	*vec_push(to) = &TAKE(own)->source;
	*vec_push(to) = &TAKE(system)->source;
	return 0;
}
