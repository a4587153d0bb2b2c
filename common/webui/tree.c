/* Makes trees of a chat's messages. Nothing recurses: a chat is as deep as it is long. */
#include "webui/decode.h"

static int compare_ids(const void *a, const void *b)
{
	return strcmp((*(struct message *const *)a)->id, (*(struct message *const *)b)->id);
}

/* Messages of one second keep their stored order. */
static int compare_starts(const void *a, const void *b)
{
	const struct message *x = *(struct message *const *)a, *y = *(struct message *const *)b;

	return (x->start > y->start) - (x->start < y->start) ?: (x > y) - (x < y);
}

struct message **chat_index(const struct chat *chat)
{
	struct message **index = xcalloc(chat->messages.n + 1, sizeof(*index));

	for (size_t i = 0; i < chat->messages.n; i++)
		index[i] = &chat->messages.items[i];
	qsort(index, chat->messages.n, sizeof(*index), compare_ids);
	return index;
}

struct message *chat_index_find(const struct chat *chat, struct message **index, char *id)
{
	const struct message *key = &(struct message){.id = id};
	struct message **found =
		id ? bsearch(&key, index, chat->messages.n, sizeof(*index), compare_ids) : NULL;

	return found ? *found : NULL;
}

/* Climbs from each message in turn. A climb that meets its own trail has found a cycle. */
static void break_cycles(struct chat *chat, struct message **by_start)
{
	struct message *const items = chat->messages.items;
	AUTOFREE size_t *trail = xcalloc(chat->messages.n, sizeof(*trail));
	bool reported = false;

	for (size_t climb = 1; climb <= chat->messages.n; climb++) {
		struct message *m = by_start[climb - 1];

		for (; m && !trail[m - items]; m = m->parent)
			trail[m - items] = climb;
		if (!m || trail[m - items] != climb)
			continue;
		m->parent = NULL;
		if (!reported)
			strv_pushf(&chat->damage, "its parents form a cycle, which was cut at %s",
				   m->id);
		reported = true;
	}
}

/* Returns the first root; the others are its siblings. */
static struct message *link_children(struct message **by_start, size_t n)
{
	struct message *roots = NULL;

	while (n-- > 0) {
		struct message *m = by_start[n];
		struct message **first = m->parent ? &m->parent->child : &roots;

		m->sibling = *first;
		*first = m;
	}
	return roots;
}

static const struct message *depth_first_next(const struct message *m)
{
	if (m->child)
		return m->child;
	while (m && !m->sibling)
		m = m->parent;
	return m ? m->sibling : NULL;
}

static void reorder(struct chat *chat, const struct message *first)
{
	const size_t n = chat->messages.n;
	AUTOFREE struct message *old = chat->messages.items;
	AUTOFREE struct message **moved = xcalloc(n, sizeof(*moved));
	struct message *next = chat->messages.items = xcalloc(n, sizeof(*next));

	chat->messages.room = n;
	for (const struct message *m = first; m; m = depth_first_next(m)) {
		moved[m - old] = next;
		*next++ = *m;
	}
	vec_foreach(m, &chat->messages) {
		m->parent = m->parent ? moved[m->parent - old] : NULL;
		m->child = m->child ? moved[m->child - old] : NULL;
		m->sibling = m->sibling ? moved[m->sibling - old] : NULL;
	}
}

void chat_arrange(struct chat *chat)
{
	const size_t n = chat->messages.n;

	if (!n)
		return;

	AUTOFREE struct message **index = chat_index(chat);

	vec_foreach(m, &chat->messages)
		m->parent = chat_index_find(chat, index, m->parent_id);
	qsort(index, n, sizeof(*index), compare_starts);
	break_cycles(chat, index);
	reorder(chat, link_children(index, n));
}
