/*
 * The sets of a `matrix`: expressions over models with & (together), | (either), brackets and
 * +set. They are kept as trees, since written out they can have millions of combinations.
 */
#include <ctype.h>

#include "base/number.h"
#include "swap/private.h"

#define MAX_TERMS 10000
#define MAX_BRACKETS 64
#define MAX_VAR_NAME 32
#define ABSENT (-1)

enum term_kind {
	TERM_MODEL, /* `left` is its index in the config */
	TERM_SET,   /* `left` is the set's index */
	TERM_BOTH,
	TERM_EITHER,
};

struct term {
	enum term_kind kind;
	size_t left, right;
};

struct swap_matrix {
	VEC(struct term) terms;
	VEC(size_t) sets; /* each one's term */
};

struct parser {
	const struct swap_config *config;
	const struct yaml *vars, *sets, *set;
	struct swap_matrix *matrix;
	const char *p;
	struct error *err;
};

void swap_matrix_free(struct swap_matrix *matrix)
{
	if (!matrix)
		return;
	vec_done(&matrix->terms);
	vec_done(&matrix->sets);
	free(matrix);
}
DEFINE_CLEANUP(struct swap_matrix *, swap_matrix_free)

static const struct swap_model *resolve(const struct parser *parser, const char *name)
{
	return swap_model_by_id(parser->config, yaml_text(parser->vars, name, name));
}

static bool accept(struct parser *parser, char c)
{
	parser->p += strspn(parser->p, WHITESPACE);
	if (*parser->p != c)
		return false;
	parser->p += c != '\0';
	return true;
}

static int unexpected(const struct parser *parser)
{
	return yaml_reject(parser->err, parser->set, "the set %s cannot be read at %s",
			   parser->set->key, *parser->p ? parser->p : "its end");
}

/* The parsing functions return the index of their term, or an error. */
static int add_term(struct parser *parser, enum term_kind kind, size_t left, size_t right)
{
	if (parser->matrix->terms.n >= MAX_TERMS)
		return error_set(parser->err, -E2BIG,
				 "%s: the matrix exceeds the limit of %s terms",
				 parser->set->place.file, FMT_INT(MAX_TERMS));
	*vec_push(&parser->matrix->terms) = (struct term){kind, left, right};
	return (int)parser->matrix->terms.n - 1;
}

static int parse_name(struct parser *parser, bool of_set)
{
	const char *start = parser->p;

	while (isalnum((unsigned char)*parser->p) || (*parser->p & 0x80) ||
	       (*parser->p && strchr("_-.", *parser->p)))
		parser->p++;
	if (parser->p == start)
		return unexpected(parser);

	AUTOFREE char *name = xstrndup(start, (size_t)(parser->p - start));
	const struct swap_model *model = of_set ? NULL : resolve(parser, name);

	if (model)
		return add_term(parser, TERM_MODEL, (size_t)(model - parser->config->models.items),
				0);
	for (size_t i = 0; of_set && i < yaml_size(parser->sets); i++)
		if (streq(parser->sets->children.items[i]->key, name))
			return add_term(parser, TERM_SET, i, 0);
	return yaml_reject(parser->err, parser->set, "the set %s names an unknown %s, %s",
			   parser->set->key, of_set ? "set" : "var or model", name);
}

static int parse_chain(struct parser *parser, enum term_kind kind, int depth);

static int parse_atom(struct parser *parser, int depth)
{
	if (!accept(parser, '('))
		return parse_name(parser, accept(parser, '+'));
	if (depth >= MAX_BRACKETS)
		return error_set(parser->err, -E2BIG, "%s: a set has more than %d nested brackets",
				 parser->set->place.file, MAX_BRACKETS);

	const int term = parse_chain(parser, TERM_EITHER, depth + 1);

	return term < 0 || accept(parser, ')') ? term : unexpected(parser);
}

/* "a | b | c" or, binding tighter, "a & b & c". */
static int parse_chain(struct parser *parser, enum term_kind kind, int depth)
{
	int left = ABSENT;

	do {
		const int right = kind == TERM_EITHER ? parse_chain(parser, TERM_BOTH, depth)
						      : parse_atom(parser, depth);

		left = right < 0 || left < 0 ? right
					     : add_term(parser, kind, (size_t)left, (size_t)right);
	} while (left >= 0 && accept(parser, kind == TERM_EITHER ? '|' : '&'));
	return left;
}

enum visit {
	UNSEEN,
	OPEN,
	DONE
};

static bool has_cycle(const struct swap_matrix *matrix, size_t index, enum visit *visits)
{
	const struct term *term = &matrix->terms.items[index];

	if (visits[index] != UNSEEN || term->kind == TERM_MODEL)
		return visits[index] == OPEN;
	visits[index] = OPEN;
	if (term->kind == TERM_SET ? has_cycle(matrix, matrix->sets.items[term->left], visits)
				   : has_cycle(matrix, term->left, visits) ||
					     has_cycle(matrix, term->right, visits))
		return true;
	visits[index] = DONE;
	return false;
}

static int check_names(const struct parser *parser, const struct yaml *node)
{
	yaml_foreach(var, parser->vars) {
		size_t len = 0;

		while (isalnum((unsigned char)var->key[len]) || var->key[len] == '-' ||
		       var->key[len] == '.')
			len++;
		if (!len || len > MAX_VAR_NAME || var->key[len])
			return yaml_reject(parser->err, var,
					   "the var %s must be 1 to %d letters, digits, - or .",
					   var->key, MAX_VAR_NAME);
		if (!swap_model_by_id(parser->config, var->text))
			return yaml_reject(parser->err, var,
					   "the var %s names an unknown model, %s", var->key,
					   var->text);
	}
	yaml_foreach(cost, yaml_get(node, "evict_costs")) {
		if (!resolve(parser, cost->key))
			return yaml_reject(parser->err, cost,
					   "evict_costs names an unknown var or model, %s",
					   cost->key);
		if (strtod(cost->text, NULL) < 1)
			return yaml_reject(parser->err, cost, "the cost of %s must be 1 or more",
					   cost->key);
	}
	return yaml_size(parser->sets) ? 0
				       : yaml_reject(parser->err, node, "the matrix has no sets");
}

int swap_matrix_compile(const struct swap_config *config, const struct yaml *node,
			struct swap_matrix **ret, struct error *err)
{
	CLEANUP(swap_matrix_freep) struct swap_matrix *matrix = xcalloc(1, sizeof(*matrix));
	struct parser parser = {config, yaml_get(node, "vars"), yaml_get(node, "sets"),
				.matrix = matrix, .err = err};

	if (check_names(&parser, node) < 0)
		return -EINVAL;
	yaml_foreach(set, parser.sets) {
		parser.set = set;
		parser.p = set->text;

		const int term = parse_chain(&parser, TERM_EITHER, 0);

		if (term < 0)
			return term;
		if (!accept(&parser, '\0'))
			return unexpected(&parser);
		*vec_push(&matrix->sets) = (size_t)term;
	}

	AUTOFREE enum visit *visits = xcalloc(matrix->terms.n, sizeof(*visits));

	for (size_t i = 0; i < matrix->sets.n; i++)
		if (has_cycle(matrix, matrix->sets.items[i], visits))
			return yaml_reject(err, parser.sets->children.items[i],
					   "the set %s leads to a set that includes itself",
					   parser.sets->children.items[i]->key);
	*ret = TAKE(matrix);
	return 0;
}

/* The search for the heaviest combination. A term is weighed with the model required, and not. */
struct search {
	const struct swap_matrix *matrix;
	size_t model;
	const uint64_t *weights;
	struct {
		double weight; /* ABSENT if no combination has the model */
		bool weighed, marked;
	} (*memo)[2];
};

static double weigh(struct search *s, size_t index, bool required);

/* "left & right" where the model comes from `source`. */
static double weigh_both(struct search *s, size_t source, size_t other, bool required)
{
	const double weight = weigh(s, source, required);

	return weight < 0 ? ABSENT : weight + weigh(s, other, false);
}

/* What a binary term weighs if its left side, or its right, is chosen or has the model. */
static double weigh_side(struct search *s, const struct term *term, bool left, bool required)
{
	const size_t side = left ? term->left : term->right;

	if (term->kind == TERM_EITHER)
		return weigh(s, side, required);
	return weigh_both(s, side, left ? term->right : term->left, required);
}

static double weigh(struct search *s, size_t index, bool required)
{
	const struct term *term = &s->matrix->terms.items[index];
	__auto_type memo = &s->memo[index][required];

	if (memo->weighed)
		return memo->weight;
	memo->weighed = true;
	if (term->kind == TERM_SET)
		return memo->weight = weigh(s, s->matrix->sets.items[term->left], required);
	if (term->kind == TERM_MODEL && term->left == s->model)
		return memo->weight = 0;
	if (term->kind == TERM_MODEL)
		return memo->weight = required ? ABSENT : (double)s->weights[term->left];

	const double left = weigh_side(s, term, true, required);
	const double right = weigh_side(s, term, false, required);

	return memo->weight = MAX(left, right);
}

static void mark(struct search *s, size_t index, bool required, bool *marks)
{
	const struct term *term = &s->matrix->terms.items[index];

	if (s->memo[index][required].marked)
		return;
	s->memo[index][required].marked = true;
	if (term->kind == TERM_MODEL) {
		marks[term->left] = term->left != s->model;
	} else if (term->kind == TERM_SET) {
		mark(s, s->matrix->sets.items[term->left], required, marks);
	} else {
		const bool left =
			weigh_side(s, term, true, required) >= weigh_side(s, term, false, required);

		mark(s, left ? term->left : term->right, required, marks);
		if (term->kind == TERM_BOTH)
			mark(s, left ? term->right : term->left, false, marks);
	}
}

void swap_matrix_company(const struct swap_matrix *matrix, size_t model, const uint64_t *weights,
			 bool *ret)
{
	struct search s = {matrix, model, weights, xcalloc(matrix->terms.n, sizeof(*s.memo))};
	size_t best = matrix->sets.items[0];

	vec_foreach(set, &matrix->sets)
		if (weigh(&s, *set, true) > weigh(&s, best, true))
			best = *set;
	if (weigh(&s, best, true) >= 0)
		mark(&s, best, true, ret);
	free(s.memo);
}
