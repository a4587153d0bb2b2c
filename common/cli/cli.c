#include "cli/cli.h"

#include <getopt.h>

#include "base/secret.h"
#include "report/out.h"
#include "report/show.h"

/* getopt_long() returns this plus the index for an option that was given by its name. */
#define BY_NAME 256
#define HELP_COLUMN 27

/* A program's own options, its settings and the common ones, as one list. */
struct parser {
	VEC(struct cli_option) options;
	const char *setting[SETTING_COUNT];
	bool help, version;
	bool passes_on;
};

static void parser_done(struct parser *p)
{
	vec_done(&p->options);
}

static void parser_init(struct parser *p, const struct cli_command *command, struct cli *cli)
{
	const struct cli_option common[] = {
		{"json", 0, OPTION_FLAG, &cli->json, NULL, "print one JSON document"},
		{"help", 'h', OPTION_FLAG, &p->help, NULL, "show this help"},
		{"version", 'V', OPTION_FLAG, &p->version, NULL, "show the version"},
	};
	const uint64_t discoverable = USES(DB) | USES(CONFIG) | USES(SWAP_URL) | USES(UNIT);
	const uint64_t uses = command->uses | (command->uses & discoverable ? USES(DISCOVERY) : 0);

	p->passes_on = command->passes_on;
	for (const struct cli_option *o = command->options; o && o->name; o++)
		*vec_push(&p->options) = *o;
	for (enum setting id = 0; id < SETTING_COUNT; id++) {
		const struct setting_info *s = &setting_table[id];

		if ((uses >> id & 1) && s->value)
			*vec_push(&p->options) = (struct cli_option){
				s->name, 0, OPTION_TEXT, &p->setting[id], s->value, s->help};
	}
	array_foreach(o, common)
		*vec_push(&p->options) = *o;
}

static void show_lines(const char *lines, const char *first, const char *others,
		       const char *program)
{
	CLEANUP(strv_done) struct strv list = {0};

	strv_split(&list, lines, "\n");
	for (size_t i = 0; i < list.n; i++)
		out("%s%s%s%s\n", i ? others : first, program, *program ? " " : "", list.items[i]);
}

static void show_help(const struct cli_command *command, const struct parser *p)
{
	show_lines(command->usage, "Usage: ", "       ", program_invocation_short_name);
	out("\n");
	out_wrap("", "%s", command->about);
	out_heading("Options");
	vec_foreach(o, &p->options) {
		const char letter[] = {'-', o->letter, ',', '\0'};
		AUTOFREE char *form = xasprintf("  %3s --%s %s", o->letter ? letter : "", o->name,
						o->value ?: "");

		if (strlen(form) >= HELP_COLUMN - 1)
			out("%s\n%*s", form, HELP_COLUMN, "");
		else
			out("%-*s", HELP_COLUMN, form);
		out_wrap("", "%s", o->help);
	}
	if (command->examples) {
		out_heading("Examples");
		show_lines(command->examples, "  ", "  ", "");
	}
	out("\nSee %s(1).\n", program_invocation_short_name);
}

static int store(const struct cli_option *o, const char *value, struct error *err)
{
	switch (o->kind) {
	case OPTION_FLAG:
		*(bool *)o->to = true;
		return 0;
	case OPTION_TEXT:
		*(const char **)o->to = value;
		return *value ? 0 : error_set(err, -EINVAL, "the value is empty");
	case OPTION_LIST:
		strv_push(o->to, value);
		return 0;
	case OPTION_COUNT:
		if (*value == '-' || parse_int(value, o->to) < 0)
			return error_set(err, -EINVAL, "'%s' is not a whole number", value);
		return 0;
	case OPTION_MIB:
		return parse_mib(value, o->to, err);
	case OPTION_DURATION:
		if (parse_duration(value, o->to) < 0)
			return error_set(err, -EINVAL, "'%s' is not a duration; write 90s or 5m",
					 value);
		return 0;
	case OPTION_TIME:
		return parse_time(value, clock_now(), o->to, err);
	}
	return -EINVAL;
}

static const struct cli_option *find_option(const struct parser *p, int code)
{
	vec_foreach(o, &p->options)
		if (code && (code == o->letter || code == BY_NAME + (o - p->options.items)))
			return o;
	return NULL;
}

static int refuse(const struct parser *p, int code, const char *word, struct error *err)
{
	const struct cli_option *o = find_option(p, optopt);

	if (o)
		return error_set(err, -EINVAL, "--%s %s", o->name,
				 code == ':' ? "needs a value" : "takes no value");

	const char *hint = p->passes_on ? " (llama-server's flags go after --)" : "";

	if (optopt)
		return error_set(err, -EINVAL, "unknown option -%c%s", optopt, hint);
	/* Without its value, which may be a secret. */
	return error_set(err, -EINVAL, "unknown option %.*s%s", (int)strcspn(word, "="), word,
			 hint);
}

static int parse(const struct parser *p, int argc, char **argv, struct cli *cli, struct error *err)
{
	AUTOFREE struct option *longs = xcalloc(p->options.n + 1, sizeof(*longs));
	CLEANUP(strbuf_done) struct strbuf shorts = {0};

	/* Return the other words in place, and tell a missing value from an unknown option. */
	strbuf_puts(&shorts, "-:");
	for (size_t i = 0; i < p->options.n; i++) {
		const struct cli_option *o = &p->options.items[i];

		longs[i] = (struct option){o->name, o->kind != OPTION_FLAG, NULL, BY_NAME + (int)i};
		if (o->letter)
			strbuf_printf(&shorts, "%c%s", o->letter, longs[i].has_arg ? ":" : "");
	}
	for (int code; (code = getopt_long(argc, argv, shorts.data, longs, NULL)) != -1;) {
		const struct cli_option *o = find_option(p, code);

		if (code == 1)
			strv_push(&cli->args, optarg);
		else if (!o)
			return refuse(p, code, argv[optind - 1], err);
		else if (store(o, optarg, err) < 0)
			return error_wrap(err, -EINVAL, "--%s", o->name);
	}
	return 0;
}

/* Returns the exit code, or -1 for the program to go on. */
static int start(const struct cli_command *command, int argc, char **argv, struct cli *cli)
{
	CLEANUP(parser_done) struct parser p = {0};
	struct error err;

	parser_init(&p, command, cli);
	if (parse(&p, argc, argv, cli, &err) < 0) {
		for (int i = optind; i < argc; i++)
			cli->json |= streq(argv[i], "--json");
		return cli_misuse(cli, "%s", err.message);
	}
	if (p.help)
		show_help(command, &p);
	else if (p.version)
		out("%s %s\n", program_invocation_short_name, VERSION);
	if (p.help || p.version)
		return STATUS_OK;

	strv_extend(command->passes_on ? &cli->rest : &cli->args, argv + optind);
	for (enum setting id = 0; id < SETTING_COUNT; id++)
		settings_set(&cli->settings, id, p.setting[id], ORIGIN_FLAG);
	return settings_load(&cli->settings, command->uses, &err) < 0 ? show_error(&err, cli->json)
								      : -1;
}

void cli_parse(const struct cli_command *command, int argc, char **argv, struct cli *ret)
{
	*ret = (struct cli){0};
	out_init();
	secret_register_words(argv);

	const int status = start(command, argc, argv, ret);

	if (status >= 0)
		exit(status);
}

void cli_done(struct cli *cli)
{
	settings_done(&cli->settings);
	strv_done(&cli->args);
	strv_done(&cli->rest);
}

int cli_misuse(const struct cli *cli, const char *format, ...)
{
	struct error err;
	va_list ap;

	va_start(ap, format);
	AUTOFREE char *message = xvasprintf(format, ap);
	va_end(ap);
	error_format(&err, "%s; see --help", message);
	return show_error(&err, cli->json);
}
