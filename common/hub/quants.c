/* Tells quants, shards and projectors apart by their file names, as publishers write them. */
#include <ctype.h>

#include "base/file.h"
#include "gguf/split.h"
#include "hub/repo.h"

#define SUFFIX ".gguf"
#define MARK "mmproj-" /* before a model's name, in that of its projector */
#define DYNAMIC "UD-"  /* Unsloth's own mixes: UD-Q4_K_XL */

/* Each is followed by a digit in a quant's name. */
static const char *const quant_starts[] = {"Q", "IQ", "TQ", "F", "BF", "FP", "MXFP", "NVFP"};
/* Those that llama.cpp runs at full speed on every card come first. */
static const char *const projector_types[] = {"F16", "BF16", "Q8_0", "F32"};

static bool is_projector(const char *path)
{
	return endswith(path, SUFFIX) && strcasestr(path_name(path), "mmproj");
}

/* Where the last word of s that names a quant begins, or NULL. */
static const char *quant_word(const char *s)
{
	for (size_t i = strlen(s); i-- > 0;) {
		if (i > 0 && !strchr("-._/", s[i - 1]))
			continue;
		array_foreach(start, quant_starts)
			if (strncasecmp(s + i, *start, strlen(*start)) == 0 &&
			    isdigit((unsigned char)s[i + strlen(*start)]))
				return s + i;
	}
	return NULL;
}

/* Not a projector, an importance matrix, or prediction layers that come apart from their model. */
static bool is_model(const char *path)
{
	const char *name = path_name(path);

	return endswith(path, SUFFIX) && !is_projector(path) && !startswith(name, "mtp-") &&
	       (!strcasestr(name, "imatrix") || quant_word(name));
}

/* The quant that a path names, in capitals; without one, the path less its ending. */
static char *tag_of(const char *path)
{
	struct gguf_split split;
	const size_t len =
		gguf_split_parse(path, &split) ? split.prefix_len : strlen(path) - strlen(SUFFIX);
	AUTOFREE char *stem = xstrndup(path, len);
	char *word = (char *)quant_word(stem);

	if (!word)
		return TAKE(stem);
	word[strcspn(word, "-./")] = '\0';
	if ((size_t)(word - stem) >= strlen(DYNAMIC) && startswith(word - strlen(DYNAMIC), DYNAMIC))
		word -= strlen(DYNAMIC);
	for (char *c = word; *c; c++)
		*c = (char)toupper((unsigned char)*c);
	return xstrdup(word);
}

static bool same_model(const char *a, const char *b)
{
	struct gguf_split first, second;

	return gguf_split_parse(a, &first) && gguf_split_parse(b, &second) &&
	       first.count == second.count && first.number != second.number &&
	       first.prefix_len == second.prefix_len && strncmp(a, b, first.prefix_len) == 0;
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct repo_file *)a)->path, ((const struct repo_file *)b)->path);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct quant *)a)->name, ((const struct quant *)b)->name);
}

static int by_size(const void *a, const void *b)
{
	const struct quant *x = a, *y = b;

	return x->size != y->size ? (x->size > y->size) - (x->size < y->size) : by_name(a, b);
}

/* Quants that share a tag go by their paths instead. */
static void tell_apart(struct repo *repo)
{
	struct quant *quants = repo->quants.items;

	vec_sort(&repo->quants, by_name);
	for (size_t first = 0, end; first < repo->quants.n; first = end) {
		for (end = first + 1; end < repo->quants.n; end++)
			if (!streq(quants[end].name, quants[first].name))
				break;
		for (size_t i = first; end - first > 1 && i < end; i++)
			str_set(&quants[i].name, xstrdup(quants[i].shards.items[0]->path));
	}
}

void repo_find_quants(struct repo *repo)
{
	vec_sort(&repo->files, by_path);
	vec_foreach(file, &repo->files) {
		struct quant *quant = vec_last(&repo->quants);
		struct gguf_split split;

		if (!is_model(file->path))
			continue;
		if (!quant || !quant->absent ||
		    !same_model(quant->shards.items[quant->shards.n - 1]->path, file->path)) {
			gguf_split_parse(file->path, &split);
			quant = vec_push(&repo->quants);
			*quant = (struct quant){.name = tag_of(file->path), .absent = split.count};
		}
		*vec_push(&quant->shards) = file;
		quant->size += file->size;
		quant->absent--;
	}
	tell_apart(repo);
	vec_sort(&repo->quants, by_size);
}

static bool has_file(const struct quant *quant, const struct repo_file *file)
{
	vec_foreach(shard, &quant->shards)
		if (*shard == file)
			return true;
	return false;
}

/* Q4_K_XL may stand for UD-Q4_K_XL, and a tag for a quant that had to go by its path. */
static bool answers_to(const struct quant *quant, const char *choice)
{
	AUTOFREE char *tag = tag_of(quant->shards.items[0]->path);

	return strcaseeq(tag, choice) || strcaseeq(startswith(tag, DYNAMIC), choice);
}

int repo_quant(const struct repo *repo, const char *choice, const struct quant **ret,
	       struct error *err)
{
	const struct repo_file *file = repo_file(repo, choice);
	CLEANUP(strbuf_done) struct strbuf all = {0};
	CLEANUP(strbuf_done) struct strbuf near = {0};
	const struct quant *only = NULL;

	vec_foreach(quant, &repo->quants) {
		if (strcaseeq(quant->name, choice) || has_file(quant, file)) {
			*ret = quant;
			return 0;
		}
		if (answers_to(quant, choice)) {
			only = near.len ? NULL : quant;
			strbuf_separate(&near, ", ");
			strbuf_puts(&near, quant->name);
		}
		strbuf_separate(&all, ", ");
		strbuf_puts(&all, quant->name);
	}
	if (only) {
		*ret = only;
		return 0;
	}
	if (near.len)
		return error_set(err, -ENOENT, "%s has several %s; name one of: %s", repo->name,
				 choice, near.data);
	return error_set(err, -ENOENT, "%s has no %s; it has %s", repo->name, choice,
			 all.data ?: "no GGUF model at all");
}

static size_t common_length(const char *a, const char *b)
{
	size_t len = 0;

	while (a[len] && tolower((unsigned char)a[len]) == tolower((unsigned char)b[len]))
		len++;
	return len;
}

/* Higher is better: the nearest folder, then the model's own name, then the type. */
static size_t projector_score(const char *path, const char *model)
{
	const char *name = path_name(path);
	const size_t folder = (size_t)(name - path);
	AUTOFREE char *tag = tag_of(path);
	const char *own = name + (strncmp(name, MARK, strlen(MARK)) ? 0 : strlen(MARK));
	const char *tag_at = strcasestr(own, tag);
	size_t likeness = common_length(own, path_name(model)), rank = 0;

	if (strncmp(path, model, folder) != 0)
		return 0;
	if (tag_at)
		likeness = MIN(likeness, (size_t)(tag_at - own));
	while (rank < ARRAY_SIZE(projector_types) && !streq(tag, projector_types[rank]))
		rank++;
	return (folder << 16) + (likeness << 4) + ARRAY_SIZE(projector_types) + 1 - rank;
}

const struct repo_file *repo_projector(const struct repo *repo, const struct quant *quant)
{
	const struct repo_file *best = NULL;
	size_t best_score = 0;

	vec_foreach(file, &repo->files) {
		const size_t score =
			is_projector(file->path)
				? projector_score(file->path, quant->shards.items[0]->path)
				: 0;

		if (score > best_score) {
			best = file;
			best_score = score;
		}
	}
	return best;
}
