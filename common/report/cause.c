#include "report/cause.h"

#include "base/str.h"

const struct cause_info cause_table[CAUSE_COUNT] = {
	{"none", STATUS_OK, "Nothing is wrong.", "None is needed."},
#define CAUSE(id, name, severity, meaning, fix) {name, STATUS_##severity, meaning, fix},
#include "report/causes.def"
#undef CAUSE
};

enum cause cause_from_name(const char *name)
{
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (strcaseeq(name, cause_name(cause)))
			return cause;
	return CAUSE_NONE;
}

const char *status_name(enum status status)
{
	static const char *const names[] = {"ok", "warning", "critical", "unknown"};

	return names[status];
}
