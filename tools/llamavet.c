/* llamavet NAME …: runs llamavet-NAME. It links next to nothing, so that it starts at once. */
#include "base/file.h"
#include "base/proc.h"
#include "report/out.h"

static const struct command {
	const char *name;
	const char *job;
} commands[] = {
	{"triage", "go from a chat link to the root cause, the evidence and a fix"},
	{"chat", "show a chat's branches and errors, or list failed replies"},
	{"journal", "turn the logs into incidents with causes"},
	{"replay", "send a request again and see where its stream ends"},
	{"vram", "predict a model's memory and find flags that fit"},
	{"check", "watch the whole stack from cron or a monitoring system"},
	{"sync", "bring Open WebUI's model registry in line with llama-swap"},
	{"fetch", "pick a quant that fits, download it and verify it"},
	{"gguf", "describe GGUF files and prove them whole"},
	{"bench", "measure tokens/s, sweep a flag, compare with the fleet"},
};

static int show_help(void)
{
	out("Usage: llamavet COMMAND [ARGUMENT...]\n"
	    "       llamavet [OPTION...]\n\n");
	out_wrap("",
		 "Tools for Open WebUI in front of llama-swap and llama.cpp. Without a command, "
		 "show what can be read on this machine.");
	out_heading("Commands");
	array_foreach(c, commands)
		out("  %-9s%s\n", c->name, c->job);
	out("\nEach takes --help. See llamavet(1).\n");
	return STATUS_OK;
}

/* Prefers the program beside this one to the one on PATH, so that two versions never mix. */
static int run(const char *command, const char *first, char **args)
{
	AUTOFREE char *self = proc_link(getpid(), "exe");
	AUTOFREE char *dir = path_dir(self ?: "/");
	CLEANUP(strv_done) struct strv argv = {0};

	strv_pushf(&argv, "llamavet-%s", command);
	if (first)
		strv_push(&argv, first);
	strv_extend(&argv, args);

	AUTOFREE char *beside = path_join(dir, argv.items[0]);

	errno = ENOENT;
	if (!strchr(command, '/') && execv(beside, argv.items) < 0 && errno == ENOENT)
		execvp(argv.items[0], argv.items);
	if (errno != ENOENT)
		out_notice("cannot run %s: %s", argv.items[0], strerror(errno));
	else if (strstr(command, "://"))
		out_notice("to find out why that chat failed, run: llamavet triage LINK");
	else
		out_notice("'%s' is not a command; see llamavet --help", command);
	return STATUS_UNKNOWN;
}

int main(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "-";

	out_init();
	if (streq(word, "help") && argc > 2)
		return run(argv[2], "--help", NULL);
	if (streq(word, "help") || streq(word, "--help") || streq(word, "-h"))
		return show_help();
	if (streq(word, "--version") || streq(word, "-V")) {
		out("llamavet %s\n", VERSION);
		return STATUS_OK;
	}
	return *word == '-' ? run("triage", "--sources", argv + 1) : run(word, NULL, argv + 2);
}
