/* Finding flags in the table, and changing them in a command line. */
#include "llama/flags.h"

#include <ctype.h>

#define LONGEST_FLAG 63

const struct flag flag_table[] = {
#define FLAG(names, opposites, variables, kind, member) \
	{names,                                         \
	 opposites,                                     \
	 variables,                                     \
	 FLAG_##kind,                                   \
	 FLAG_##kind > FLAG_ALL_EXPERTS,                \
	 offsetof(struct llama_args, member)},
#define IDLE(values, names) {names, "", "", FLAG_IDLE, values, 0},
#include "llama/flags.def"
#undef FLAG
#undef IDLE
};
const size_t flag_table_size = ARRAY_SIZE(flag_table);

static bool has_word(const char *list, const char *word)
{
	const size_t length = strlen(word);

	for (const char *at = list; (at = strstr(at, word)); at += length)
		if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
			return true;
	return false;
}

/* In a long flag, an underscore is as good as a dash. */
static const struct flag *flag_find(const char *word, bool *ret_opposite)
{
	const size_t length = strcspn(word, "= ");
	char name[LONGEST_FLAG + 1];

	if (word[0] != '-' || length > LONGEST_FLAG || word[length] == ' ')
		return NULL;
	for (size_t i = 0; i < length; i++)
		name[i] = (char)(word[i] == '_' && word[1] == '-' ? '-' : word[i]);
	name[length] = '\0';
	array_foreach(flag, flag_table) {
		*ret_opposite = *flag->opposites && has_word(flag->opposites, name);
		if (*ret_opposite || has_word(flag->names, name))
			return flag;
	}
	return NULL;
}

int flag_tristate(const char *value)
{
	if (isempty(value) || strchr(value, ' '))
		return -EINVAL;
	if (has_word("on enabled true 1", value))
		return 1;
	if (has_word("off disabled false 0", value))
		return 0;
	return has_word("auto -1", value) ? LLAMA_AUTO : -EINVAL;
}

static bool looks_like_flag(const char *word)
{
	return word[0] == '-' && !isdigit((unsigned char)word[1]);
}

struct flag_use flag_next(char *const *argv)
{
	struct flag_use use = {.words = 1};

	use.flag = flag_find(argv[0], &use.opposite);
	if (!use.flag) {
		while (argv[use.words] && !looks_like_flag(argv[use.words]))
			use.words++;
	} else if (strchr(argv[0], '=')) {
		use.joined = true;
		use.value = strchr(argv[0], '=') + 1;
	} else if (use.flag->kind != FLAG_TRISTATE || (argv[1] && !looks_like_flag(argv[1]))) {
		while (use.words <= use.flag->values && argv[use.words])
			use.words++;
		use.value = use.words > use.flag->values && use.flag->values ? argv[1] : NULL;
	}
	return use;
}

bool llama_flag_same(const char *a, const char *b)
{
	bool opposite;
	const struct flag *flag = flag_find(a, &opposite);

	if (!flag || flag->kind == FLAG_IDLE || flag->kind == FLAG_UNMODELLED)
		return streq(a, b); /* those rows hold many flags each */
	return flag == flag_find(b, &opposite);
}

int llama_flag_values(const char *flag)
{
	bool opposite;
	const struct flag *found = flag_find(flag, &opposite);

	return found ? (int)found->values : -1;
}

/* Rewrites each use of `flag`: to `value` if it is to `stay`, else to nothing. */
static bool rewrite(struct strv *argv, const char *flag, bool stay, const char *value)
{
	CLEANUP(strv_done) struct strv old = TAKE(*argv);
	bool found = false;

	for (size_t i = 0, words; i < old.n; i += words) {
		const struct flag_use use = flag_next(old.items + i);

		words = use.words;
		if (!llama_flag_same(flag, old.items[i])) {
			for (size_t j = i; j < i + words; j++)
				strv_take(argv, TAKE(old.items[j]));
			continue;
		}
		if (stay && !found) {
			strv_push(argv, value && !use.joined ? old.items[i] : flag);
			if (value)
				strv_push(argv, value);
		}
		found = true;
	}
	return found;
}

void llama_argv_set(struct strv *argv, const char *flag, const char *value)
{
	if (rewrite(argv, flag, true, value))
		return;
	strv_push(argv, flag);
	if (value)
		strv_push(argv, value);
}

bool llama_argv_drop(struct strv *argv, const char *flag)
{
	return rewrite(argv, flag, false, NULL);
}
