#include "base/which.h"

#include "base/file.h"

char *which(const char *name)
{
	CLEANUP(strv_done) struct strv dirs = {0};

	strv_split(&dirs, getenv("PATH") ?: "", ":");
	vec_foreach(dir, &dirs) {
		AUTOFREE char *path = path_join(*dir, name);

		if (access(path, X_OK) == 0)
			return TAKE(path);
	}
	return NULL;
}
