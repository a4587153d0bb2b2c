/* Where a request goes: groups or the matrix, peers, selectors and profiles. */
#include "base/secret.h"
#include "swap/private.h"
#include "swap/resident.h"

static int read_members(struct swap_config *config, const struct swap_group *group,
			const struct yaml *members, struct error *err)
{
	yaml_foreach(member, members) {
		struct swap_model *model = swap_model_by_id(config, member->text);

		if (member->kind == YAML_NULL)
			continue;
		if (!model && !swap_model_by_name(config, member->text))
			return yaml_reject(err, member, "the group %s names an unknown model, %s",
					   group->id, member->text);
		if (model && model->group)
			return yaml_reject(err, member, "%s is already a member of the group %s",
					   model->id, model->group->id);
		/* An alias is accepted, but requests go by the id, which stays ungrouped. */
		if (model)
			model->group = group;
		else
			*vec_push(&config->ignored) = (struct swap_ignored){
				.key = xasprintf("groups.%s.members.%s", group->id, member->text),
				.hint = xstrdup("it is an alias; a group needs the model's id"),
				.file = member->place.file,
				.line = member->place.line,
			};
	}
	return 0;
}

static int read_groups(struct swap_config *config, const struct yaml *groups, struct error *err)
{
	yaml_foreach(node, groups)
		*vec_push(&config->groups) = (struct swap_group){
			.id = node->key,
			.swap = yaml_bool(node, "swap", true),
			.exclusive = yaml_bool(node, "exclusive", true),
			.persistent = yaml_bool(node, "persistent", false),
		};
	*vec_push(&config->groups) = (struct swap_group){"(default)", true, true};

	const struct swap_group *group = config->groups.items;

	yaml_foreach(node, groups)
		if (read_members(config, group++, yaml_get(node, "members"), err) < 0)
			return -EINVAL;
	vec_foreach(model, &config->models)
		model->group = model->group ?: group;
	return 0;
}

static int read_router(struct swap_config *config, struct error *err)
{
	const struct yaml *router = yaml_path(config->root, "routing.router");
	const struct yaml *settings = yaml_get(router, "settings");
	const struct yaml *matrix = yaml_get(config->root, "matrix");
	const struct yaml *groups = yaml_get(config->root, "groups");

	if (matrix && yaml_size(groups))
		return yaml_reject(err, matrix, "a config has either groups or a matrix");
	if (!matrix && !yaml_size(groups)) {
		groups = yaml_get(settings, "groups");
		if (streq(yaml_text(router, "use", NULL), "matrix") &&
		    !(matrix = yaml_get(settings, "matrix")))
			return yaml_reject(err, router,
					   "routing.router.settings.matrix is not set");
	} else if (yaml_get(router, "use") || yaml_get(settings, "matrix") ||
		   yaml_size(yaml_get(settings, "groups"))) {
		return yaml_reject(
			err, router,
			"routing.router cannot be mixed with top-level groups or matrix");
	}
	if (matrix)
		return swap_matrix_compile(config, matrix, &config->matrix, err);
	return read_groups(config, groups, err);
}

static int read_peer(struct swap_config *config, const struct yaml *peer, struct error *err)
{
	secret_register(yaml_text(peer, "apiKey", NULL));
	if (isempty(yaml_text(peer, "proxy", NULL)) || !yaml_size(yaml_get(peer, "models")))
		return yaml_reject(err, peer, "the peer %s needs a proxy and models", peer->key);
	yaml_foreach(model, yaml_get(peer, "models")) {
		AUTOFREE char *name = xasprintf("%s/%s", peer->key, model->text);

		if (swap_model_by_name(config, name) ||
		    yaml_member(yaml_get(config->root, "selectors"), name))
			return yaml_reject(err, model, "%s is the name of a local model too", name);
		*vec_push(&config->routes) =
			(struct swap_route){TAKE(name), peer->key, model->text};
	}
	return 0;
}

static int check_target(const struct swap_config *config, const struct yaml *selector,
			const struct yaml *target, struct error *err)
{
	const char *strategy = yaml_text(selector, "strategy", NULL);
	const struct swap_model *model = swap_model_by_name(config, target->text);

	if (yaml_member(yaml_get(config->root, "selectors"), target->text))
		return yaml_reject(err, target, "a selector cannot lead to another, %s",
				   target->text);
	if (!model && (streq(strategy, "warm") || !swap_config_route(config, target->text)))
		return yaml_reject(err, target, "the selector %s names an unknown model, %s",
				   selector->key, target->text);
	if (!model || !streq(strategy, "spillover"))
		return 0;

	const struct yaml *first = yaml_get(selector, "targets")->children.items[0];
	const struct swap_model *other = swap_model_by_name(config, first->text);

	if (other && first != target &&
	    (other == model || other->group != model->group || !swap_keeps(config, model, other)))
		return yaml_reject(err, target,
				   "spillover needs distinct targets that can be loaded together");
	return 0;
}

static int read_selector(struct swap_config *config, const struct yaml *selector, struct error *err)
{
	const struct yaml *targets = yaml_get(selector, "targets");

	if (swap_model_by_name(config, selector->key))
		return yaml_reject(err, selector, "%s is the name of a model too", selector->key);
	if (!yaml_get(selector, "strategy") || !yaml_size(targets))
		return yaml_reject(err, selector, "the selector %s needs a strategy and targets",
				   selector->key);
	yaml_foreach(target, targets)
		if (check_target(config, selector, target, err) < 0)
			return -EINVAL;
	*vec_push(&config->routes) =
		(struct swap_route){xstrdup(selector->key), NULL, targets->children.items[0]->text};
	return 0;
}

static int check_profile(const struct swap_config *config, const struct yaml *profile,
			 struct error *err)
{
	if (!yaml_size(yaml_get(profile, "pins")))
		return yaml_reject(err, profile, "the profile %s has no pins", profile->key);
	yaml_foreach(pin, yaml_get(profile, "pins"))
		if (*pin->text && !swap_model_by_name(config, pin->text) &&
		    !swap_config_route(config, pin->text))
			return yaml_reject(err, pin, "the profile %s names an unknown model, %s",
					   profile->key, pin->text);
	return 0;
}

int swap_read_routing(struct swap_config *config, struct error *err)
{
	const struct yaml *root = config->root;
	int r = read_router(config, err);

	yaml_foreach(peer, yaml_get(root, "peers"))
		r = r < 0 ? r : read_peer(config, peer, err);
	yaml_foreach(selector, yaml_get(root, "selectors"))
		r = r < 0 ? r : read_selector(config, selector, err);
	yaml_foreach(profile, yaml_get(root, "profiles"))
		r = r < 0 ? r : check_profile(config, profile, err);
	yaml_foreach(priority, yaml_path(root, "routing.scheduler.settings.fifo.priority"))
		if (r == 0 && !swap_model_by_name(config, priority->key))
			r = yaml_reject(err, priority, "priority names an unknown model, %s",
					priority->key);
	return r;
}

const struct swap_route *swap_config_route(const struct swap_config *config, const char *name)
{
	const struct swap_route *bare = NULL;
	bool ambiguous = false;

	vec_foreach(route, &config->routes) {
		if (streq(route->name, name))
			return route;
		if (route->peer && streq(route->target, name)) {
			ambiguous |= bare && bare->peer != route->peer;
			bare = route;
		}
	}
	return ambiguous ? NULL : bare;
}
