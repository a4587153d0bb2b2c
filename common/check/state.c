#include "check/state.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"

#define FORMAT 1
#define MAX_SIZE (16 * MIB)
#define LOCK_RETRY (10 * MSEC)

static int take_lock(struct check_state *state, usec_t deadline, struct error *err)
{
	AUTOFREE char *path = xasprintf("%s.lock", state->path);

	/* Without a lock, two runs at once at worst both speak. */
	state->lock = open(path, O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
	while (state->lock >= 0 && flock(state->lock, LOCK_EX | LOCK_NB) < 0 &&
	       errno == EWOULDBLOCK) {
		if (clock_monotonic() >= deadline)
			return error_set(err, -EBUSY, "another check still holds %s", path);
		clock_sleep(LOCK_RETRY);
	}
	return 0;
}

static void load(struct check_state *state)
{
	CLEANUP(strbuf_done) struct strbuf text = {0};
	AUTOJSON cJSON *data = NULL;
	struct stat st;

	if (stat(state->path, &st) < 0)
		return;
	if (S_ISREG(st.st_mode) && file_read(state->path, MAX_SIZE, &text, NULL) == 0 &&
	    json_parse(strbuf_str(&text), text.len, &data, NULL) == 0 &&
	    json_int(data, "format", 0) == FORMAT) {
		state->data = TAKE(data);
		return;
	}
	state->lost = MAX(st.st_mtime * SEC, 1);
	error_format(&state->trouble, "%s was damaged or of another release, and is begun anew",
		     state->path);
}

int check_state_open(const struct settings *settings, const char *name, usec_t deadline,
		     struct check_state *ret, struct error *err)
{
	*ret = (struct check_state){.lock = -1};
	if (settings_state_path(settings, name, &ret->path, &ret->trouble) == 0) {
		if (take_lock(ret, deadline, err) < 0)
			return -EBUSY;
		load(ret);
	}
	if (!ret->data) {
		ret->data = must_exist(cJSON_CreateObject());
		json_add_int(ret->data, "format", FORMAT);
	}
	return 0;
}

/* No fsync(): a state that a power cut takes back only makes the next run repeat itself. */
int check_state_stage(const struct check_state *state, struct error *err)
{
	if (!state->path)
		return error_set(err, -ENOENT, "%s", state->trouble.message);

	AUTOFREE char *path = xasprintf("%s.new", state->path);
	AUTOFREE char *text = json_format(state->data, false);

	unlink(path);

	CLEANUP(closep) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 || write_all(fd, text, strlen(text)) < 0)
		return error_errno(err, "cannot write %s", state->path);
	return 0;
}

int check_state_commit(const struct check_state *state, struct error *err)
{
	const int r = check_state_stage(state, err);

	if (r < 0)
		return r;

	AUTOFREE char *path = xasprintf("%s.new", state->path);

	return rename(path, state->path) < 0 ? error_errno(err, "cannot write %s", state->path) : 0;
}

void check_state_done(struct check_state *state)
{
	if (state->path)
		closep(&state->lock);
	free(state->path);
	cJSON_Delete(state->data);
}
