/* llamavet NAME …: runs llamavet-NAME from the same folder. */
#include "base/file.h"
#include "base/proc.h"
#include "cli/cli.h"
#include "report/out.h"

static int dispatch(char **argv)
{
	AUTOFREE char *self = proc_link(getpid(), "exe");
	AUTOFREE char *dir = path_dir(self ?: ".");
	AUTOFREE char *name = xasprintf("llamavet-%s", argv[0]);
	AUTOFREE char *path = path_join(dir, name);
	const char *typed = argv[0];

	argv[0] = name;
	if (!strchr(typed, '/')) {
		execv(path, argv);
		execvp(name, argv);
	}
	out_notice("'%s' is not a llamavet command; see llamavet --help", typed);
	return STATUS_UNKNOWN;
}

int main(int argc, char **argv)
{
	static const struct cli_command command = {
		.usage = "COMMAND [ARGUMENT...]",
		.about = "Find out why a chat failed.",
	};
	CLEANUP(cli_done) struct cli cli = {0};

	if (argc > 1 && argv[1][0] != '-')
		return dispatch(argv + 1);
	cli_parse(&command, argc, argv, &cli);
	return cli_misuse(&cli, "name a command");
}
