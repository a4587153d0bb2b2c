/* llamavet-sync: brings Open WebUI's model registry in step with llama-swap. */
#include "cli/cli.h"
#include "registry/show.h"
#include "report/show.h"

struct options {
	bool apply;
	bool undo;
	struct wishes wishes;
};

static void options_done(struct options *o)
{
	strv_done(&o->wishes.retire);
	strv_done(&o->wishes.replace);
	strv_done(&o->wishes.share);
}

static void parse(int argc, char **argv, struct options *o, struct cli *cli)
{
	/* clang-format off */
	const struct cli_option options[] = {
		{"apply", 0, OPTION_FLAG, &o->apply, NULL, "carry the plan out, after writing an undo file"},
		{"undo", 0, OPTION_FLAG, &o->undo, NULL, "take back the latest apply, or the one in FILE"},
		{"replace", 0, OPTION_LIST, &o->wishes.replace, "OLD=NEW", "move presets and settings to a successor"},
		{"retire", 0, OPTION_LIST, &o->wishes.retire, "ID", "retire this orphan: it was llama-swap's"},
		{"share", 0, OPTION_LIST, &o->wishes.share, "ID", "switch this model on and give it the access of --grant"},
		{"prune", 0, OPTION_FLAG, &o->wishes.prune, NULL, "delete retired models instead of switching them off"},
		{0},
	};
	/* clang-format on */
	const struct cli_command command = {
		.usage = "[OPTION...] [--apply]\n"
			 "[OPTION...] --undo [FILE]",
		.about =
			"Compare Open WebUI's models with llama-swap's and print a plan. Nothing in "
			"Open WebUI changes without --apply or --undo.",
		.options = options,
		.uses = USES_WEBUI | USES_SWAP | USES(CONNECTION) | USES(GRANT) | USES(STATE_DIR),
		.examples = "llamavet sync\n"
			    "llamavet sync --grant everyone --replace coder-14b=coder-30b --apply\n"
			    "llamavet sync --undo",
	};

	cli_parse(&command, argc, argv, cli);
	o->wishes.grant = cli->settings.value[SETTING_GRANT];
}

int main(int argc, char **argv)
{
	CLEANUP(cli_done) struct cli cli = {0};
	CLEANUP(options_done) struct options o = {0};
	CLEANUP(sync_result_done) struct sync_result result = {0};
	const struct wishes *w = &o.wishes;
	struct error err;
	int r;

	parse(argc, argv, &o, &cli);
	if (cli.args.n > o.undo)
		return cli_misuse(&cli, "unexpected argument '%s'", cli.args.items[o.undo]);
	if (o.undo && (w->prune || w->retire.n || w->replace.n || w->share.n))
		return cli_misuse(&cli, "--undo takes no --prune, --retire, --replace or --share");

	if (o.undo)
		r = sync_undo(&cli.settings, cli.args.n ? cli.args.items[0] : NULL, &result, &err);
	else
		r = (o.apply ? sync_apply : sync_plan)(&cli.settings, w, &result, &err);
	if (r < 0)
		return show_error(&err, cli.json);
	return cli.json ? sync_show_json(&result) : sync_show(&result);
}
