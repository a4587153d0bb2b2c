/*
 * Telling a program's build without running it: starting it would load the GPU driver, and run
 * whatever a config names with our privileges.
 */
#include "llama/build.h"

#include <ctype.h>
#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/which.h"

/* Packagers who build without git's history get numbers such as 0, 1 or their own. */
#define FIRST_PLAUSIBLE 1000
#define LAST_PLAUSIBLE 99999
#define MAX_SECTION (64 * MIB)

static unsigned plausible(long long n)
{
	return n >= FIRST_PLAUSIBLE && n <= LAST_PLAUSIBLE ? (unsigned)n : 0;
}

/* The number that follows `stem` in the name of a file under dir, if they all agree on it. */
static unsigned number_in_name(const char *dir, const char *stem)
{
	AUTOFREE char *prefix = path_join(dir, stem);
	AUTOFREE char *pattern = xasprintf("%s[0-9]*", prefix);
	unsigned build = 0;
	glob_t found;

	if (glob(pattern, GLOB_NOESCAPE, NULL, &found) == 0 && found.gl_pathc == 1 &&
	    startswith(found.gl_pathv[0], prefix))
		build = plausible(strtoll(found.gl_pathv[0] + strlen(prefix), NULL, 10));
	globfree(&found);
	return build;
}

/* Shared builds name their library after the build, which an older one may still lie beside. */
static unsigned from_library(const char *dir, const char *name)
{
	AUTOFREE char *link = path_join(dir, name);
	AUTOFREE char *path = realpath(link, NULL);
	const char *number = path ? startswith(path_name(path), "libllama.so.0.0.") : NULL;

	return number ? plausible(strtoll(number, NULL, 10)) : 0;
}

/* Reads a range of a file into new memory with a NUL after it; NULL if it is not all there. */
static void *read_range(int fd, uint64_t offset, uint64_t size)
{
	AUTOFREE char *data =
		size <= MAX_SECTION && offset <= INT64_MAX ? xcalloc(size + 1, 1) : NULL;

	return data && pread(fd, data, size, (off_t)offset) == (ssize_t)size ? TAKE(data) : NULL;
}

static unsigned from_symbols(int fd, const Elf64_Shdr *sections, size_t n, const Elf64_Shdr *table)
{
	const Elf64_Shdr *strings = &sections[table->sh_link < n ? table->sh_link : 0];
	AUTOFREE Elf64_Sym *symbols = read_range(fd, table->sh_offset, table->sh_size);

	for (size_t i = 0; symbols && i < table->sh_size / sizeof(*symbols); i++) {
		const Elf64_Sym *symbol = &symbols[i];
		const Elf64_Shdr *home = &sections[symbol->st_shndx < n ? symbol->st_shndx : 0];
		static const char wanted[] = "LLAMA_BUILD_NUMBER";
		char name[sizeof(wanted)];
		int32_t value;

		/* Few symbols are initialised ints, so few names have to be read. */
		if (symbol->st_size == sizeof(value) && home->sh_type == SHT_PROGBITS &&
		    ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
		    pread(fd, name, sizeof(name), (off_t)(strings->sh_offset + symbol->st_name)) ==
			    sizeof(name) &&
		    memcmp(name, wanted, sizeof(name)) == 0 &&
		    pread(fd, &value, sizeof(value),
			  (off_t)(home->sh_offset + symbol->st_value - home->sh_addr)) ==
			    sizeof(value))
			return plausible(value);
	}
	return 0;
}

/* A static build that is not stripped has the number as a variable. */
static unsigned from_program(const char *path)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	AUTOFREE Elf64_Ehdr *header = fd >= 0 ? read_range(fd, 0, sizeof(*header)) : NULL;
	AUTOFREE Elf64_Shdr *sections = NULL;

	if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64)
		return 0;
	sections = read_range(fd, header->e_shoff, header->e_shnum * sizeof(*sections));
	for (size_t i = 0; sections && i < header->e_shnum; i++)
		if (sections[i].sh_type == SHT_SYMTAB)
			return from_symbols(fd, sections, header->e_shnum, &sections[i]);
	return 0;
}

/* Release archives and image tags: "llama-b9222-bin-ubuntu", "llama.cpp:server-cuda-b9222". */
static unsigned from_name(const char *name)
{
	unsigned build = 0;

	for (const char *b = name; (b = strchr(b, 'b')); b++) {
		char *end;
		const long long n = isdigit((unsigned char)b[1]) ? strtoll(b + 1, &end, 10) : 0;

		if (plausible(n) && (b == name || !isalnum((unsigned char)b[-1])) &&
		    !isalnum((unsigned char)*end))
			build = (unsigned)n;
	}
	return build;
}

unsigned llama_build_detect(const char *program)
{
	AUTOFREE char *found =
		isempty(program) || strchr(program, '/') ? xstrdup(program) : which(program);
	AUTOFREE char *path = found ? realpath(found, NULL) : NULL;
	AUTOFREE char *dir = path ? path_dir(path) : NULL;

	if (!path)
		return program ? from_name(program) : 0;
	return from_library(dir, "libllama.so.0")
		       ?: number_in_name(dir, "../conda-meta/llama.cpp-")
		       ?: from_program(path)
		       ?: from_library(dir, "../lib/libllama.so.0")
		       ?: from_name(path);
}
