/* Mistakes in llama-swap's config that it keeps quiet about until a model is asked for. */
#include "base/file.h"
#include "check/watch.h"
#include "fleet/fleet.h"
#include "net/url.h"
#include "swap/words.h"

static void report_unset(const char *variable, struct report *report)
{
	struct finding *f = report_add(report, CAUSE_CONFIG_ERROR, CONFIDENCE_POSSIBLE, NULL);

	f->severity = STATUS_WARNING;
	finding_subject(f, variable);
	finding_summary(f, "llama-swap rejects its config unless %s is set, and here it is not.",
			variable);
	finding_fix(f, "Set it for llama-swap, and for this check if that runs elsewhere.");
}

static void check_program(const struct swap_config *config, const struct swap_model *model,
			  const struct swap_launch *launch, struct report *report)
{
	const char *missing = model->argv.n ? model->argv.items[0] : "";

	if (swap_command_exists(config, model)) {
		/* Behind a wrapper or in a mounted folder, the server is a second program. */
		missing = launch->not_llama ? "" : launch->argv.items[0];

		AUTOFREE char *path = *missing == '/' ? swap_launch_path(launch, missing) : NULL;

		if (!path || access(path, F_OK) == 0 || errno != ENOENT)
			return;
	}

	struct finding *f =
		report_add(report, CAUSE_COMMAND_NOT_FOUND, CONFIDENCE_LIKELY, model->id);

	if (!*missing)
		finding_summary(f, "Its cmd at %s:%d is empty.", model->file, model->line);
	else
		finding_summary(f, "Its cmd at %s:%d runs %s, which is %s.", model->file,
				model->line, missing,
				strchr(missing, '/') ? "no executable file" : "not on the PATH");
}

/* The port that the server listens on, as it sees it; 0 if that is not known. */
static int server_port(const struct swap_launch *launch)
{
	const int port = (int)strtol(swap_option(launch->argv.items, "port") ?: "", NULL, 10);

	if (port || launch->not_llama || !streq(path_name(launch->argv.items[0]), "llama-server"))
		return port;

	CLEANUP(llama_args_done) struct llama_args args;

	llama_args_parse(launch->argv.items + 1, launch->env.items, 0, &args);
	return args.port;
}

static void check_port(const struct swap_model *model, const struct swap_launch *launch,
		       struct report *report)
{
	const int own = server_port(launch), polled = url_port(model->proxy);
	const int reachable = swap_launch_port(launch, own);

	/* Another host, or a container's network, may forward ports in ways that we cannot see. */
	if (!own || reachable == polled || !url_is_loopback(model->proxy) ||
	    (!reachable && !launch->published.n) || streq(launch->not_llama, "runs ssh"))
		return;

	struct finding *f =
		report_add(report, CAUSE_PROXY_PORT_MISMATCH, CONFIDENCE_LIKELY, model->id);

	if (reachable)
		finding_summary(f, "Its cmd listens on port %d, but its proxy is %s.", reachable,
				model->proxy);
	else
		finding_summary(f, "Its server listens on port %d, which no -p publishes.", own);
	finding_fix(f, "At %s:%d, use %s in cmd, and remove proxy.", model->file, model->line,
		    launch->published.n ? "-p ${PORT}:8080 and --port 8080" : "--port ${PORT}");
}

int watch_config(const struct scene *scene, struct watch *watch)
{
	const struct swap *swap = &scene->swap;
	const struct swap_config *config = swap->config;

	fleet_report_rejection(swap, &watch->report);
	if (!config && !watch->report.findings.n)
		return error_set(&watch->error, swap->config_status, "%s",
				 swap->config_error.message);
	watch->partial = !config;
	if (!config)
		return 0;
	watch_gauge(watch, GAUGE_MODELS, NULL, (double)config->models.n);
	vec_foreach(variable, &config->unset)
		report_unset(*variable, &watch->report);
	vec_foreach(ignored, &config->ignored)
		finding_subject(fleet_report_ignored(ignored, &watch->report), ignored->key);
	vec_foreach(model, &config->models) {
		CLEANUP(swap_launch_done) struct swap_launch launch;

		swap_launch_read(config, model, &launch);
		check_program(config, model, &launch, &watch->report);
		check_port(model, &launch, &watch->report);
	}
	return 0;
}
