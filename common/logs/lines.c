#include "logs/lines.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"

#define ESC '\033'

static void lines_init(struct lines *l, int fd)
{
	struct stat st;

	*l = (struct lines){
		.fd = fd,
		/* Offsets count from the file's start, which redirected input may have left. */
		.seekable =
			fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && lseek(fd, 0, SEEK_CUR) == 0,
		.buffer = xmalloc(LINE_MAX_BYTES),
	};
}

static int spool(struct lines *l, struct error *err)
{
	CLEANUP(fclosep) FILE *copy = tmpfile();
	ssize_t n;

	if (!copy)
		return error_errno(err, "cannot create a temporary file");
	while ((n = read(l->fd, l->buffer, LINE_MAX_BYTES)) > 0)
		if (write_all(fileno(copy), l->buffer, (size_t)n) < 0)
			return error_errno(err, "cannot write a temporary file");
	if (n < 0 || dup3(fileno(copy), l->fd, O_CLOEXEC) < 0)
		return error_errno(err, "cannot read");
	l->seekable = true;
	return 0;
}

int lines_open(struct lines *l, const char *path, bool must_seek, struct error *err)
{
	const int fd = streq(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					: open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_errno(err, "cannot open");
	lines_init(l, fd);
	return must_seek && !l->seekable ? spool(l, err) : 0;
}

int lines_open_memory(struct lines *l, const char *data, size_t len, struct error *err)
{
	const int fd = memfd_create("log", MFD_CLOEXEC);

	if (fd < 0)
		return error_errno(err, "cannot create a file in memory");
	lines_init(l, fd);
	return write_all(fd, data, len) < 0 ? error_errno(err, "cannot write a file in memory") : 0;
}

void lines_done(struct lines *l)
{
	if (l->buffer)
		close(l->fd);
	free(TAKE(l->buffer));
}

/* Moves the unread bytes to the front and reads more. Returns how many, or a negative errno. */
static ssize_t fill(struct lines *l)
{
	memmove(l->buffer, l->buffer + l->head, l->tail - l->head);
	l->base += (off_t)l->head;
	l->tail -= l->head;
	l->head = 0;
	if (l->ended ||
	    (l->growing && !l->seekable && poll(&(struct pollfd){l->fd, POLLIN}, 1, 0) <= 0))
		return 0;

	char *to = l->buffer + l->tail;
	const size_t room = LINE_MAX_BYTES - l->tail;
	const ssize_t n = l->seekable ? pread(l->fd, to, room, l->base + (off_t)l->tail)
				      : read(l->fd, to, room);

	if (n < 0)
		return -errno;
	l->ended = n == 0 && !l->seekable;
	l->tail += (size_t)n;
	l->escapes = memchr(l->buffer, ESC, l->tail);
	return n;
}

size_t strip_colours(char *text, size_t len)
{
	size_t kept = 0;

	for (size_t i = 0; i < len; i++) {
		if (text[i] != ESC || i + 1 == len || text[i + 1] != '[') {
			text[kept++] = text[i];
			continue;
		}
		for (i += 2; i < len && text[i] >= ' ' && text[i] < '@'; i++)
			;
	}
	return kept;
}

static size_t plain_spaces(char *text, size_t len)
{
	size_t kept = 0;

	for (size_t i = 0; i < len; i++) {
		const bool no_break = span_starts((struct span){text + i, len - i}, NO_BREAK_SPACE);

		text[kept++] = no_break ? ' ' : text[i];
		i += no_break;
	}
	return kept;
}

static inline struct span cut_line(struct lines *l, size_t len, size_t end_len)
{
	char *text = l->buffer + l->head;

	l->head += len + end_len;
	if (l->escapes)
		len = strip_colours(text, len);
	if (l->pasted)
		len = plain_spaces(text, len);
	while (len && (unsigned char)text[len - 1] <= ' ')
		len--;
	return (struct span){text, len};
}

int lines_next(struct lines *l, struct span *ret)
{
	for (;;) {
		const size_t unread = l->tail - l->head;
		const char *end = memchr(l->buffer + l->head, '\n', unread);

		if (end || unread == LINE_MAX_BYTES) {
			const bool rest_of_line = l->overlong;

			*ret = cut_line(l, end ? (size_t)(end - l->buffer) - l->head : unread,
					end != NULL);
			l->overlong = !end;
			if (rest_of_line)
				continue;
			return 1;
		}

		const ssize_t n = fill(l);

		if (n < 0)
			return (int)n;
		if (n > 0)
			continue;
		if (!unread || l->overlong || (l->growing && !l->ended))
			return 0;
		*ret = cut_line(l, unread, 0);
		return 1;
	}
}

int lines_peek(struct lines *l, size_t want, struct span *ret)
{
	ssize_t n = 1;

	while (n > 0 && l->tail - l->head < MIN(want, LINE_MAX_BYTES))
		n = fill(l);
	*ret = (struct span){l->buffer + l->head, l->tail - l->head};
	return n < 0 ? (int)n : 0;
}

int lines_skip(struct lines *l, uint64_t len)
{
	while (len > l->tail - l->head) {
		len -= l->tail - l->head;
		l->head = l->tail;

		const ssize_t n = fill(l);

		if (n <= 0)
			return (int)n;
	}
	l->head += len;
	return 0;
}

void lines_seek(struct lines *l, off_t offset)
{
	/* Begin in the line before, and drop what is left of that. */
	l->overlong = offset > 0;
	l->base = MAX(offset - 1, 0);
	l->head = l->tail = 0;
}
