#include "swap/resident.h"

#include "swap/private.h"

/* Only the group that is being loaded decides. */
static bool group_keeps(const struct swap_group *loading, const struct swap_group *resident)
{
	return loading == resident ? !loading->swap : !loading->exclusive || resident->persistent;
}

/* The most that a group can hold without `model`. Marks those members unless marks is NULL. */
static uint64_t weigh_group(const struct swap_config *config, const struct swap_group *group,
			    const struct swap_model *model, const uint64_t *weights, bool *marks)
{
	uint64_t sum = 0, most = 0;
	size_t heaviest = 0;

	for (size_t i = 0; i < config->models.n; i++) {
		if (config->models.items[i].group != group || &config->models.items[i] == model)
			continue;
		sum += weights[i];
		if (weights[i] > most) {
			most = weights[i];
			heaviest = i;
		}
		if (marks && !group->swap)
			marks[i] = true;
	}
	if (marks && most)
		marks[heaviest] = true;
	return group->swap ? most : sum;
}

static void group_company(const struct swap_config *config, const struct swap_model *model,
			  const uint64_t *weights, bool *marks)
{
	/* Exclusive groups that are not persistent evict each other, so one of them is left. */
	const struct swap_group *survivor = NULL;
	uint64_t most = 0;

	vec_foreach(group, &config->groups) {
		if (!group_keeps(model->group, group))
			continue;

		const bool rival = group != model->group && group->exclusive && !group->persistent;
		const uint64_t weight =
			weigh_group(config, group, model, weights, rival ? NULL : marks);

		if (rival && weight > most) {
			most = weight;
			survivor = group;
		}
	}
	if (survivor)
		weigh_group(config, survivor, model, weights, marks);
}

uint64_t swap_company(const struct swap_config *config, const struct swap_model *model,
		      const uint64_t *weights, bool *ret)
{
	uint64_t sum = 0;

	memset(ret, 0, config->models.n * sizeof(*ret));
	if (config->matrix)
		swap_matrix_company(config->matrix, (size_t)(model - config->models.items), weights,
				    ret);
	else
		group_company(config, model, weights, ret);
	for (size_t i = 0; i < config->models.n; i++)
		sum += ret[i] ? weights[i] : 0;
	return sum;
}

bool swap_keeps(const struct swap_config *config, const struct swap_model *model,
		const struct swap_model *other)
{
	AUTOFREE uint64_t *weights = xcalloc(config->models.n, sizeof(*weights));
	AUTOFREE bool *marks = xcalloc(config->models.n, sizeof(*marks));

	weights[other - config->models.items] = 1;
	return model == other || swap_company(config, model, weights, marks);
}
