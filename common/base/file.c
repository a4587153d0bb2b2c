#include "base/file.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>

#include "base/number.h"

#define BOM "\uFEFF"

static const char *input_name(const char *path)
{
	return streq(path, "-") ? "standard input" : path;
}

int file_open(const char *path, struct error *err)
{
	const int fd = streq(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? error_errno(err, "cannot open %s", input_name(path)) : fd;
}

int file_read(const char *path, int64_t limit, struct strbuf *b, struct error *err)
{
	CLEANUP(closep) int fd = file_open(path, err);
	char chunk[64 * KIB];

	if (fd < 0)
		return fd;
	for (int64_t total = 0;;) {
		const ssize_t got = read(fd, chunk, sizeof(chunk));

		if (got < 0)
			return error_errno(err, "cannot read %s", input_name(path));
		total += got;
		if (total > limit)
			return error_set(err, -EFBIG, "%s is larger than the limit of %s",
					 input_name(path), FMT_BYTES(limit));
		strbuf_add(b, chunk, (size_t)got);
		if (!got)
			return 0;
	}
}

int file_read_text(const char *path, int64_t limit, char **ret, struct error *err)
{
	CLEANUP(strbuf_done) struct strbuf b = {0};
	const int r = file_read(path, limit, &b, err);

	if (r < 0)
		return r;
	if (strlen(strbuf_str(&b)) != b.len)
		return error_set(err, -EILSEQ,
				 "%s holds NUL bytes, so it is binary or UTF-16; save it as UTF-8",
				 input_name(path));

	char *text = strbuf_take(&b), *to = text;

	for (const char *from = text + (strncmp(text, BOM, strlen(BOM)) ? 0 : strlen(BOM)); *from;
	     from++)
		if (from[0] != '\r' || from[1] != '\n')
			*to++ = *from;
	*to = '\0';
	*ret = text;
	return 0;
}

int write_all(int fd, const void *data, size_t len)
{
	for (size_t done = 0; done < len;) {
		const ssize_t wrote = write(fd, (const char *)data + done, len - done);

		if (wrote >= 0)
			done += (size_t)wrote;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

int file_replace(const char *path, const void *data, size_t len, mode_t mode, struct error *err)
{
	struct stat st;

	/* Renaming over /dev/null or a pipe would destroy it. */
	if (stat(path, &st) == 0 && !S_ISREG(st.st_mode))
		return error_set(err, -EINVAL, "cannot write %s: not a regular file", path);

	AUTOFREE char *dir = path_dir(path);
	AUTOFREE char *temporary = xasprintf("%s/.%s.XXXXXX", dir, path_name(path));
	CLEANUP(closep) int fd = mkostemp(temporary, O_CLOEXEC);

	if (fd < 0)
		return error_errno(err, "cannot write %s", path);
	if (fchmod(fd, mode) < 0 || write_all(fd, data, len) < 0 || fsync(fd) < 0 ||
	    rename(temporary, path) < 0) {
		const int r = error_errno(err, "cannot write %s", path);

		unlink(temporary);
		return r;
	}

	CLEANUP(closep) int dir_fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (dir_fd >= 0)
		fsync(dir_fd);
	return 0;
}

int mkdir_parents(const char *path, mode_t mode, struct error *err)
{
	if (mkdir(path, mode) == 0 || errno == EEXIST)
		return 0;
	if (errno == ENOENT && strchr(path, '/')) {
		AUTOFREE char *parent = path_dir(path);
		const int r = mkdir_parents(parent, mode, err);

		if (r < 0)
			return r;
		if (mkdir(path, mode) == 0 || errno == EEXIST)
			return 0;
	}
	return error_errno(err, "cannot create %s", path);
}

char *path_join(const char *dir, const char *name)
{
	if (isempty(dir) || *name == '/')
		return xasprintf("%s", name);
	return xasprintf("%s%s%s", dir, endswith(dir, "/") ? "" : "/", name);
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *path_dir(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? xstrndup(path, MAX((size_t)(slash - path), 1)) : xstrndup(".", 1);
}

char *path_in_xdg(const char *variable, const char *fallback, const char *name)
{
	const char *dir = getenv(variable), *home = getenv("HOME");

	if (startswith(dir, "/"))
		return path_join(dir, name);
	if (isempty(home)) {
		/* systemd gives a system service no HOME. */
		const struct passwd *user = getpwuid(geteuid());

		home = user ? user->pw_dir : "";
	}
	return xasprintf("%s/%s/%s", home, fallback, name);
}
