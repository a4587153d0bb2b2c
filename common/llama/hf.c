/*
 * The two layouts of llama.cpp's cache: Hugging Face's own, with a snapshot for each commit, and
 * the older flat folder of USER_REPO_FILE.
 */
#include "llama/hf.h"

#include <ctype.h>
#include <glob.h>

#include "base/file.h"
#include "base/proc.h"

#define LONGEST_REF 256

/* The first variable that is set names the cache. */
struct cache_place {
	const char *variable, *below;
};

static const struct cache_place hub_places[] = {
	{"LLAMA_CACHE", "."},
	{"HF_HUB_CACHE", "."},
	{"HUGGINGFACE_HUB_CACHE", "."},
	{"HF_HOME", "hub"},
	{"XDG_CACHE_HOME", "huggingface/hub"},
	{"HOME", ".cache/huggingface/hub"},
	{0},
};

static const struct cache_place flat_places[] = {
	{"LLAMA_CACHE", "."},
	{"XDG_CACHE_HOME", "llama.cpp"},
	{"HOME", ".cache/llama.cpp"},
	{0},
};

char *command_path(const struct llama_command *command, const char *path)
{
	return command->host_path ? command->host_path(command->context, path) : xstrdup(path);
}

static char *cache_dir(const struct llama_command *command, const struct cache_place *place)
{
	for (; place->variable; place++) {
		const char *value = env_get(command->env, place->variable);

		if (isempty(value) && streq(place->variable, "HOME"))
			value = getenv("HOME");
		if (!isempty(value)) {
			AUTOFREE char *dir = streq(place->below, ".")
						     ? xstrdup(value)
						     : path_join(value, place->below);

			return command_path(command, dir);
		}
	}
	return NULL;
}

/* The files of one repository. Their names in it start `skip` bytes into their paths. */
struct listing {
	struct strv paths;
	size_t skip;
};

static void listing_done(struct listing *listing)
{
	strv_done(&listing->paths);
}

/* Appends the paths that are `prefix`, taken literally, and then match `pattern`. */
static void list(struct strv *paths, const char *prefix, const char *pattern)
{
	CLEANUP(strbuf_done) struct strbuf full = {0};
	glob_t found;

	for (const char *p = prefix; *p; p++)
		strbuf_printf(&full, "%s%c", strchr("*?[\\", *p) ? "\\" : "", *p);
	strbuf_puts(&full, pattern);
	if (glob(full.data, 0, NULL, &found) == 0)
		strv_extend(paths, found.gl_pathv);
	globfree(&found);
}

static char *with_slashes_as(const char *text, const char *replacement)
{
	CLEANUP(strv_done) struct strv parts = {0};

	strv_split(&parts, text, "/");
	return strv_join(&parts, replacement);
}

static void list_snapshot(const char *dir, const char *repo, struct listing *ret)
{
	AUTOFREE char *name = with_slashes_as(repo, "--");
	AUTOFREE char *root = xasprintf("%s/models--%s/", dir, name);
	AUTOFREE char *commit = NULL;
	AUTOFREE char *snapshot = NULL;
	CLEANUP(strv_done) struct strv refs = {0};

	list(&refs, root, "refs/main");
	list(&refs, root, "refs/*");
	if (!refs.n || file_read_text(refs.items[0], LONGEST_REF, &commit, NULL) < 0)
		return;
	snapshot = xasprintf("%ssnapshots/%s/", root, strip(commit));
	ret->skip = strlen(snapshot);
	list(&ret->paths, snapshot, "*.gguf");
	list(&ret->paths, snapshot, "*/*.gguf");
}

static void list_flat(const char *dir, const char *repo, struct listing *ret)
{
	AUTOFREE char *name = with_slashes_as(repo, "_");
	AUTOFREE char *prefix = xasprintf("%s/%s_", dir, name);

	ret->skip = strlen(prefix);
	list(&ret->paths, prefix, "*.gguf");
}

static bool is_first_model_file(const char *name)
{
	const char *of = strstr(name, "-of-");

	name = path_name(name);
	return !strstr(name, "mmproj") && !strstr(name, "imatrix") && !strstr(name, "mtp-") &&
	       (!of || of - name < 5 || !isdigit((unsigned char)of[-1]) ||
		startswith(of - 5, "00001"));
}

static bool has_tag(const char *name, const char *tag)
{
	for (const char *at = name; *at && (at = strcasestr(at, tag)); at++)
		if (!*tag || at[strlen(tag)] == '.' || at[strlen(tag)] == '-')
			return true;
	return false;
}

static const char *pick_by_tag(const struct listing *files, const char *tag)
{
	vec_foreach(path, &files->paths)
		if (is_first_model_file(*path + files->skip) && has_tag(*path + files->skip, tag))
			return *path;
	return NULL;
}

static const char *pick_model(const struct listing *files, const char *tag, const char *file)
{
	AUTOFREE char *flat = file ? with_slashes_as(file, "_") : NULL;

	vec_foreach(path, &files->paths)
		if (streq(*path + files->skip, file) || streq(*path + files->skip, flat))
			return *path;
	if (file)
		return NULL;
	if (tag && !streq(tag, "latest"))
		return pick_by_tag(files, tag);
	return pick_by_tag(files, "Q4_K_M") ?: pick_by_tag(files, "Q8_0") ?: pick_by_tag(files, "");
}

/* Only the projector that the server chose is downloaded, so the first one found is that one. */
static const char *pick_projector(const struct listing *files)
{
	vec_foreach(path, &files->paths)
		if (strstr(*path + files->skip, "mmproj"))
			return *path;
	return NULL;
}

int hf_find(const struct llama_command *command, const struct llama_model_args *model,
	    char **ret_model, char **ret_projector, struct error *err)
{
	const char *colon = strchr(model->hf_repo, ':');
	AUTOFREE char *repo = xstrndup(model->hf_repo, strcspn(model->hf_repo, ":"));
	AUTOFREE char *hub = cache_dir(command, hub_places);
	AUTOFREE char *flat = cache_dir(command, flat_places);
	CLEANUP(listing_done) struct listing files = {0};
	const char *path;

	if (hub)
		list_snapshot(hub, repo, &files);
	if (flat && !files.paths.n)
		list_flat(flat, repo, &files);
	path = pick_model(&files, colon ? colon + 1 : NULL, model->hf_file);
	if (!path)
		return error_set(err, -ENODATA, "%s is not in the download cache%s%s",
				 model->hf_repo, hub ? " at " : "", hub ?: "");
	*ret_model = xstrdup(path);
	*ret_projector = xstrdup(pick_projector(&files));
	return 0;
}
