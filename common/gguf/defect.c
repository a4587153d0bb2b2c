/* Records defects, and recognises what people end up with in place of a model. */
#include "gguf/defect.h"

#include <stdio.h>

#include "base/str.h"

#define SNIFF_BYTES 256
#define QUOTE_BYTES 60
#define LFS_SIGNATURE "version https://git-lfs."

static const struct format {
	size_t offset;
	const char *magic;
	const char *what;
} formats[] = {
	{8, "{\"", "a safetensors file, which must be converted first"},
	{0, "PK\3\4", "a zip archive or a PyTorch checkpoint"},
	{0, "\x1f\x8b", "compressed with gzip"},
	{1, "7zXZ", "compressed with xz"},
	{0, "\x28\xb5\x2f\xfd", "compressed with zstd"},
	{0, "lmgg", "in the old GGML format"},
	{0, "fmgg", "in the old GGML format"},
	{0, "tjgg", "in the old GGML format"},
};

static const char *const html_starts[] = {"<!doctype", "<html", "<head", "<body", "<!--", "<meta"};

int gguf_defect_set(struct gguf_defect *defect, enum gguf_defect_kind kind, const char *format, ...)
{
	va_list args;

	defect->kind = kind;
	defect->code = -EBADMSG;
	va_start(args, format);
	vsnprintf(defect->why.message, sizeof(defect->why.message), format, args);
	va_end(args);
	return defect->code;
}

int gguf_defect_unreadable(struct gguf_defect *defect, const char *name, int code)
{
	defect->kind = GGUF_UNREADABLE;
	defect->code = code;
	return error_set(&defect->why, code, "%s cannot be read: %s", name, strerror(-code));
}

static bool is_html(const char *text)
{
	array_foreach(start, html_starts)
		if (strncasecmp(text, *start, strlen(*start)) == 0)
			return true;
	return strcasestr(text, "<html");
}

static bool is_text(const char *head, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if ((unsigned char)head[i] < ' ' && head[i] != '\t' && head[i] != '\r' &&
		    head[i] != '\n')
			return false;
	return true;
}

static int identify_text(struct gguf_defect *defect, const char *name, const char *text)
{
	if (startswith(text, "\xef\xbb\xbf"))
		text += 3;
	text += strspn(text, " \t\r\n");

	if (is_html(text))
		return gguf_defect_set(defect, GGUF_HTML, "%s is an HTML page, not a model", name);
	if (startswith(text, LFS_SIGNATURE)) {
		const char *size = strstr(text, "\nsize ");

		defect->missing = size ? strtoull(size + strlen("\nsize "), NULL, 10) : 0;
		return gguf_defect_set(defect, GGUF_LFS_POINTER,
				       "%s is a Git LFS pointer, not the model it stands for",
				       name);
	}
	/* A server's refusal, saved under the model's name, says best what went wrong. */
	return gguf_defect_set(defect, GGUF_OTHER_FORMAT, "%s is text, not a GGUF file: \"%.*s\"",
			       name, (int)MIN(strcspn(text, "\r\n"), (size_t)QUOTE_BYTES), text);
}

int gguf_defect_identify(struct gguf_defect *defect, const char *name, const void *head, size_t len)
{
	char start[SNIFF_BYTES + 1] = {0};
	const unsigned char *byte = (unsigned char *)start;

	len = MIN(len, (size_t)SNIFF_BYTES);
	memcpy(start, head, len);
	if (is_text(start, len))
		return identify_text(defect, name, start);
	array_foreach(f, formats)
		if (startswith(start + f->offset, f->magic))
			return gguf_defect_set(defect, GGUF_OTHER_FORMAT,
					       "%s is not a GGUF file: it is %s", name, f->what);
	return gguf_defect_set(defect, GGUF_OTHER_FORMAT,
			       "%s is not a GGUF file: it starts with %02x %02x %02x %02x", name,
			       byte[0], byte[1], byte[2], byte[3]);
}
