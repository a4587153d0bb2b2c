/* llamavet-gguf: says what GGUF files are, and proves them whole. */
#include "cli/cli.h"
#include "report/out.h"
#include "report/progress.h"
#include "report/show.h"
#include "survey/survey.h"

static int show_template(const char *path)
{
	CLEANUP(gguf_freep) struct gguf *model = NULL;
	const char *template;
	struct error err;

	if (gguf_open(path, &model, &err) < 0)
		return show_error(&err, false);
	template = gguf_string(model, "tokenizer.chat_template");
	if (!template) {
		error_format(&err, "%s has no chat template", path);
		return show_error(&err, false);
	}
	out("%s%s", template, out_is_terminal() && !endswith(template, "\n") ? "\n" : "");
	return STATUS_OK;
}

int main(int argc, char **argv)
{
	CLEANUP(survey_done) struct survey survey = {.progress = show_progress};
	const char *expect = NULL;
	bool detailed = false, template = false;
	const struct cli_option options[] = {
		{"sha256", 0, OPTION_FLAG, &survey.hash, NULL,
		 "hash the contents, and compare with the digest noted at the download"},
		{"expect", 0, OPTION_TEXT, &expect, "SHA256", "compare with this digest instead"},
		{"long", 'l', OPTION_FLAG, &detailed, NULL,
		 "describe each of several models in full"},
		{"template", 0, OPTION_FLAG, &template, NULL, "print the chat template alone"},
		{0},
	};
	const struct cli_command command = {
		.usage = "[OPTION...] FILE|DIR...",
		.about =
			"Say what GGUF files are, and prove from their tensor tables that they are whole.",
		.options = options,
		.examples = "llamavet gguf model.gguf\n"
			    "llamavet gguf /srv/models\n"
			    "llamavet gguf --sha256 model.gguf",
	};
	CLEANUP(cli_done) struct cli cli = {0};

	cli_parse(&command, argc, argv, &cli);
	if (!cli.args.n)
		return cli_misuse(&cli, "name a GGUF file or a folder");
	if ((expect || template) && cli.args.n > 1)
		return cli_misuse(&cli, "--%s takes one file", expect ? "expect" : "template");
	if (expect && !digest_parse(expect, strlen(expect), &survey.expected))
		return cli_misuse(&cli, "--expect takes %d hexadecimal digits", SHA256_HEX);
	if (template && !cli.json)
		return show_template(cli.args.items[0]);
	survey.hash |= expect != NULL;
	vec_foreach(path, &cli.args)
		survey_add(&survey, *path);
	return cli.json ? survey_show_json(&survey) : survey_show(&survey, detailed);
}
