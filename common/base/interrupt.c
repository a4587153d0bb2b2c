#include "base/interrupt.h"

#include <signal.h>

#include "base/macro.h"

static volatile sig_atomic_t caught;

static void on_signal(int number)
{
	caught = number;
}

void interrupt_catch(void)
{
	static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
	const struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};

	array_foreach(number, numbers) {
		struct sigaction old;

		/* Under nohup a hang-up stays ignored. */
		sigaction(*number, NULL, &old);
		if (*number != SIGHUP || old.sa_handler != SIG_IGN)
			sigaction(*number, &action, NULL);
	}
}

bool interrupted(void)
{
	return caught != 0;
}

void interrupt_clear(void)
{
	caught = 0;
}
