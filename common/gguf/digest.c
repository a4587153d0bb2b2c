/* Where the SHA-256 that a file should have may be written down. */
#include <ctype.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "gguf/sha256.h"

#define ATTRIBUTE "user.checksum.sha256"
#define MAX_LIST_BYTES MIB

bool digest_parse(const char *text, size_t len, struct digest *ret)
{
	if (len != SHA256_HEX)
		return false;
	for (size_t i = 0; i < len; i++)
		if (!isxdigit((unsigned char)text[i]))
			return false;
	for (size_t i = 0; i < len; i++)
		ret->hex[i] = (char)tolower((unsigned char)text[i]);
	ret->hex[len] = '\0';
	return true;
}

void digest_remember(int fd, const struct digest *digest)
{
	fsetxattr(fd, ATTRIBUTE, digest->hex, SHA256_HEX, 0);
}

static bool from_attribute(const char *path, struct digest *ret)
{
	char value[SHA256_HEX];

	return getxattr(path, ATTRIBUTE, value, sizeof(value)) == SHA256_HEX &&
	       digest_parse(value, SHA256_HEX, ret);
}

/* The first line of `list` that is a digest and then, if `name` is given, a file of that name. */
static bool from_list(const char *list, const char *name, struct digest *ret)
{
	CLEANUP(strv_done) struct strv lines = {0};
	AUTOFREE char *text = NULL;

	if (file_read_text(list, MAX_LIST_BYTES, &text, NULL) < 0)
		return false;
	strv_split(&lines, text, "\n");
	vec_foreach(item, &lines) {
		const char *line = strip(*item);
		const size_t len = strcspn(line, " \t");
		const char *file = line + len + strspn(line + len, " \t*");

		if ((!name || streq(path_name(file), name)) && digest_parse(line, len, ret))
			return true;
	}
	return false;
}

static bool from_own_list(const char *path, struct digest *ret)
{
	AUTOFREE char *list = xasprintf("%s.sha256", path);

	return from_list(list, NULL, ret);
}

static bool from_folder_list(const char *path, struct digest *ret)
{
	AUTOFREE char *dir = path_dir(path);
	AUTOFREE char *list = path_join(dir, "SHA256SUMS");

	return from_list(list, path_name(path), ret);
}

/* `hf download --local-dir` writes the commit, the digest and a time, a line each. */
static bool from_hf_metadata(const char *path, struct digest *ret)
{
	AUTOFREE char *dir = path_dir(path);
	AUTOFREE char *list =
		xasprintf("%s/.cache/huggingface/download/%s.metadata", dir, path_name(path));

	return from_list(list, NULL, ret);
}

/* The hub's cache links to blobs/DIGEST, and Ollama keeps blobs/sha256-DIGEST. */
static bool from_blob_name(const char *path, struct digest *ret)
{
	AUTOFREE char *real = realpath(path, NULL);
	const char *name = path_name(real ?: path);
	const size_t skip = strncmp(name, "sha256-", strlen("sha256-")) ? 0 : strlen("sha256-");

	return digest_parse(name + skip, strlen(name + skip), ret);
}

const char *digest_recall(const char *path, struct digest *ret)
{
	static const struct {
		bool (*find)(const char *path, struct digest *ret);
		const char *where;
	} places[] = {
		{from_own_list, "its .sha256 file"},
		{from_folder_list, "SHA256SUMS"},
		{from_attribute, "the record of its download"},
		{from_hf_metadata, "the record of its download"},
		{from_blob_name, "its name in the cache"},
	};

	array_foreach(place, places)
		if (place->find(path, ret))
			return place->where;
	return NULL;
}
