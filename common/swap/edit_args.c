/*
 * Gives a model other flags with the smallest edit that does it. Each changed flag is looked for
 * in the text of `cmd` and of the macros that it uses; the rest are added at the end, where they
 * override what came before.
 */
#include <ctype.h>

#include "llama/args.h"
#include "swap/draft.h"
#include "swap/edit.h"
#include "swap/launch.h"
#include "swap/private.h"

#define MAX_WORDS 1000
#define MAX_SOURCES 64

/* A flag with its values. */
struct option {
	const char *flag;
	char *values; /* as they are written in a `cmd`; "" for a switch */
	size_t n_values;
};

struct options {
	VEC(struct option) list;
};

/* The ways to edit, in the order in which they are tried. */
enum way {
	IN_PLACE,  /* wherever a flag is written, if no other model uses that place */
	IN_ENTRY,  /* only in the model's own entry */
	IN_COPY,   /* in a copy of a `cmd` that the entry inherits */
	IN_SHARED, /* as IN_PLACE, whatever that does to others: for a flag that has to go */
	WAYS,
};

struct editor {
	struct draft draft;
	enum way way;
	const struct yaml *entry; /* before macros */
	const struct yaml *cmd;
	VEC(const struct yaml *) sources; /* cmd, and the macros that may be edited */
};

/* Some words of a line. */
struct span {
	char **line;
	size_t start, flag_end, end;
};

static void options_done(struct options *options)
{
	vec_foreach(option, &options->list)
		free(option->values);
	vec_done(&options->list);
}

static bool is_flag(const char *word)
{
	return word[0] == '-' && (isalpha((unsigned char)word[1]) || word[1] == '-');
}

static void options_read(char *const *words, struct options *ret)
{
	while (words && *words) {
		struct option *option = vec_push(&ret->list);
		struct strbuf values = {0};

		option->flag = *words++;
		for (; *words && !is_flag(*words); words++, option->n_values++) {
			strbuf_separate(&values, " ");
			shell_quote(&values, *words);
		}
		option->values = strbuf_take(&values);
	}
}

static bool options_have(const struct options *options, const struct option *wanted)
{
	vec_foreach(option, &options->list)
		if (streq(option->flag, wanted->flag) && streq(option->values, wanted->values))
			return true;
	return false;
}

/* The one that counts. */
static const struct option *options_last(const struct options *options, const char *flag)
{
	const struct option *last = NULL;

	vec_foreach(option, &options->list)
		last = streq(option->flag, flag) ? option : last;
	return last;
}

static const struct yaml *find_macro(const struct editor *e, const char *name)
{
	const struct yaml *own = yaml_get(yaml_get(e->entry, "macros"), name);

	if (e->way == IN_ENTRY || e->way == IN_COPY)
		return own && !yaml_get(e->entry, "macros")->inherited ? own : NULL;
	return own ?: yaml_get(yaml_get(e->draft.file->root, "macros"), name);
}

static void add_source(struct editor *e, const struct yaml *node)
{
	if (!node || e->sources.n >= MAX_SOURCES)
		return;
	*vec_push(&e->sources) = node;
	for (const char *p = node->text;;) {
		AUTOFREE char *name = swap_next_macro(&p, "");

		if (!name)
			return;
		add_source(e, find_macro(e, name));
	}
}

/* The end of the word at `at`, which stops short of `limit`. */
static size_t word_end(const char *line, size_t at, size_t limit)
{
	for (char quote = 0; at < limit && (quote || !isblank((unsigned char)line[at])); at++)
		if (quote ? line[at] == quote : line[at] == '"' || line[at] == '\'')
			quote = (char)(quote ? 0 : line[at]);
	return at;
}

static bool find_in_line(char **line, size_t tail, const struct option *option, struct span *ret)
{
	const char *text = *line;
	const size_t limit = strlen(text) - MIN(tail, strlen(text));

	if (text[strspn(text, " \t")] == '#')
		return false;
	for (const char *p = text; (p = strstr(p, option->flag)); p++) {
		const size_t start = (size_t)(p - text), flag_end = start + strlen(option->flag);
		size_t end = flag_end, found = 0;

		if (flag_end > limit || (start && !strchr(" \t\"'", p[-1])) ||
		    (flag_end < limit && !isblank((unsigned char)text[flag_end])))
			continue;
		for (size_t at; found < option->n_values &&
				(at = end + strspn(text + end, " \t")) < limit && text[at] != '\\';
		     found++)
			end = word_end(text, at, limit);
		if (found == option->n_values) {
			*ret = (struct span){line, start, flag_end, end};
			return true;
		}
	}
	return false;
}

static bool find_option(const struct editor *e, const struct option *option, struct span *ret)
{
	vec_foreach(source, &e->sources) {
		const struct yaml_place *place = &(*source)->place;

		for (int n = place->last_line; n >= place->first_line; n--) {
			char **line = draft_line(&e->draft, n);

			if (line && find_in_line(line, n == place->last_line ? place->tail : 0,
						 option, ret))
				return true;
		}
	}
	return false;
}

static void splice(char **line, size_t start, size_t end, const char *text)
{
	str_set(line, xasprintf("%.*s%s%s", (int)start, *line, text, *line + end));
}

/* For "-c ${ctx}", the place to change is the macro. */
static bool change_macro(struct editor *e, const struct span *span, const struct option *old,
			 const char *values)
{
	const char *p = *span->line + span->flag_end;
	AUTOFREE char *name = swap_next_macro(&p, "");
	const struct yaml *macro =
		name && p == *span->line + span->end ? find_macro(e, name) : NULL;
	char **line = macro ? draft_line(&e->draft, macro->place.last_line) : NULL;

	if (!line || strlen(*line) < macro->place.tail + strlen(old->values))
		return false;

	const size_t end = strlen(*line) - macro->place.tail, start = end - strlen(old->values);

	if (!streq(macro->text, old->values) || !startswith(*line + start, old->values))
		return false;
	splice(line, start, end, values);
	return true;
}

static void remove_span(const struct span *span)
{
	const char *text = *span->line;
	const size_t blanks = strspn(text + span->end, " \t");
	const bool first = span->start == strspn(text, " \t");

	if (first && !text[span->end + strspn(text + span->end, " \t\\")])
		str_set(span->line, NULL);
	else if (first || !isblank((unsigned char)text[span->start - 1]))
		splice(span->line, span->start, span->end + blanks, "");
	else
		splice(span->line, span->start - 1, span->end, "");
}

/* Changes an option where it is written, or with a NULL `new` removes it. */
static bool change_option(struct editor *e, const struct option *old, const struct option *new)
{
	struct span span;

	if (!find_option(e, old, &span))
		return false;
	if (!new) {
		remove_span(&span);
	} else if (!change_macro(e, &span, old, new->values)) {
		AUTOFREE char *text = xasprintf("%s%s", *new->values ? " " : "", new->values);

		splice(span.line, span.flag_end, span.end, text);
	}
	return true;
}

static void append_words(struct editor *e, const char *words)
{
	const struct yaml_place *place = &e->cmd->place;
	int n = place->last_line;

	while (n > place->first_line && !draft_line(&e->draft, n))
		n--;

	char **line = draft_line(&e->draft, n);

	if (!line || !*words)
		return;

	const char *text = *line;
	const size_t indent = strspn(text, " "), len = strlen(text);
	const size_t end = len - (n == place->last_line ? MIN(place->tail, len) : 0);
	AUTOFREE char *added = e->cmd->block ? xasprintf("\n%.*s%s", (int)indent, text, words)
					     : xasprintf(" %s", words);

	splice(line, e->cmd->block ? len : end, e->cmd->block ? len : end, added);
}

static void change_options(struct editor *e, const struct options *old, const struct options *new)
{
	CLEANUP(strbuf_done) struct strbuf added = {0};

	vec_foreach(option, &old->list)
		if (!options_last(new, option->flag))
			change_option(e, option, NULL);
	vec_foreach(option, &new->list) {
		const struct option *before = options_last(old, option->flag);

		if (options_have(old, option) ||
		    (before && !options_have(new, before) && change_option(e, before, option)))
			continue;
		strbuf_separate(&added, " ");
		strbuf_printf(&added, "%s%s%s", option->flag, *option->values ? " " : "",
			      option->values);
	}
	append_words(e, strbuf_str(&added));
}

/* Moves the edited lines of an inherited `cmd` into the entry, and puts the anchor's back. */
static void move_into_entry(struct editor *e)
{
	const struct yaml_place *place = &e->cmd->place;
	char **head = draft_line(&e->draft, e->entry->place.line);
	char **next = draft_line(&e->draft, e->entry->place.line + 1);
	struct strbuf text = {0};

	if (!head || !next)
		return;
	strbuf_puts(&text, *head);
	for (int n = place->line; n <= place->last_line && (size_t)n <= e->draft.before.n; n++) {
		CLEANUP(strv_done) struct strv lines = {0};

		strv_split(&lines, e->draft.after[n - 1] ?: "", "\n");
		vec_foreach(line, &lines)
			strbuf_printf(&text, "\n%.*s%s", (int)strspn(*next, " "), *next,
				      *line + MIN(strspn(*line, " "), (size_t)place->column));
		str_set(&e->draft.after[n - 1], xstrdup(e->draft.before.items[n - 1]));
	}
	str_set(draft_line(&e->draft, e->entry->place.line), text.data);
}

static bool is_rejected(char *const *flags)
{
	CLEANUP(llama_args_done) struct llama_args args;

	llama_args_parse(flags, NULL, 0, &args);
	return args.rejected;
}

/* Whether the flags are the wanted ones, but for some that a later one overrides. */
static bool amount_to(char *const *flags, char *const *wanted_flags)
{
	CLEANUP(options_done) struct options got = {0}, wanted = {0};

	options_read(flags, &got);
	options_read(wanted_flags, &wanted);
	vec_foreach(option, &wanted.list)
		if (!options_have(&got, option))
			return false;
	vec_foreach(option, &got.list) {
		const struct option *last = options_last(&wanted, option->flag);

		if (!last || !streq(last->values, options_last(&got, option->flag)->values))
			return false;
	}
	return !is_rejected(flags) || is_rejected(wanted_flags);
}

static bool is_same_command(const struct swap_model *a, const struct swap_model *b)
{
	AUTOFREE char *x = strv_join(&a->argv, "\n"), *y = strv_join(&b->argv, "\n");

	return streq(x, y);
}

static bool has_effect(const struct editor *e, size_t index, char *const *args)
{
	const struct swap_config *before = e->draft.config;
	CLEANUP(swap_config_freep) struct swap_config *after = draft_resolve(&e->draft);
	CLEANUP(swap_launch_done) struct swap_launch launch = {0};

	if (!after || after->models.n != before->models.n)
		return false;
	for (size_t i = 0; e->way != IN_SHARED && i < before->models.n; i++)
		if (i != index &&
		    !is_same_command(&before->models.items[i], &after->models.items[i]))
			return false;
	swap_launch_read(after, &after->models.items[index], &launch);
	return !launch.not_llama && amount_to(launch.argv.items + 1, args);
}

static void editor_done(struct editor *e)
{
	draft_done(&e->draft);
	vec_done(&e->sources);
}

char *swap_diff_args(const struct swap_config *config, const struct swap_model *model,
		     char *const *args)
{
	CLEANUP(swap_launch_done) struct swap_launch launch;
	CLEANUP(options_done) struct options old = {0}, new = {0};

	swap_launch_read(config, model, &launch);
	if (launch.not_llama || launch.argv.n > MAX_WORDS)
		return NULL;
	options_read(launch.argv.items + 1, &old);
	options_read(args, &new);
	for (enum way way = 0; way < WAYS; way++) {
		CLEANUP(editor_done) struct editor e = {.way = way};

		draft_open(config, model->file, &e.draft);
		e.entry = yaml_get(yaml_get(e.draft.file->root, "models"), model->id);
		e.cmd = yaml_get(e.entry, "cmd");
		if (!e.cmd || (way == IN_COPY && !e.cmd->inherited))
			continue;
		add_source(&e, e.cmd);
		change_options(&e, &old, &new);
		if (way == IN_COPY)
			move_into_entry(&e);
		if (has_effect(&e, (size_t)(model - config->models.items), args))
			return draft_diff(&e.draft, way == IN_SHARED ? "shared with other models"
								     : model->id);
	}
	return NULL;
}
