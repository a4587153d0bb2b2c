#include "base/dynlib.h"

#include <dlfcn.h>

int dynlib_load(const char *soname, const struct dynlib_symbol *symbols, struct error *err)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);

	if (!library)
		return error_set(err, -ELIBACC, "cannot load %s", dlerror());
	for (; symbols->name; symbols++) {
		void *address = dlsym(library, symbols->name);

		if (!address && !symbols->optional)
			return error_set(err, -ELIBBAD, "%s lacks %s", soname, symbols->name);
		memcpy(symbols->pointer, &address, sizeof(address));
	}
	return 0;
}
