#include "swap/unit.h"

#include <glob.h>
#include <pwd.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/secret.h"
#include "swap/words.h"

#define SYSTEM_DIRS "/etc/systemd/system:/usr/local/lib/systemd/system:/usr/lib/systemd/system"

/* Appends the lines of a file, with those that end in a backslash joined to the next. */
static bool read_lines(const char *path, struct strv *lines)
{
	AUTOFREE char *text = NULL;

	if (file_read_text(path, MIB, &text, NULL) < 0)
		return false;
	for (char *p = text; (p = strstr(p, "\\\n"));)
		p[0] = p[1] = ' ';
	strv_split(lines, text, "\n");
	return true;
}

void swap_read_env_file(const char *path, struct strv *env)
{
	CLEANUP(strv_done) struct strv lines = {0};

	read_lines(path, &lines);
	vec_foreach(line, &lines) {
		CLEANUP(strv_done) struct strv words = {0};

		swap_split(*line, &words);
		if (words.n && strchr(words.items[0], '='))
			strv_take(env, strv_join(&words, " "));
	}
	secret_register_words(env->items);
}

void swap_add_login_env(const char *user, uid_t uid, struct strv *env)
{
	const struct passwd *entry = user ? getpwnam(user) : getpwuid(uid);

	strv_pushf(env, "USER=%s", entry ? entry->pw_name : "");
	if (entry)
		strv_pushf(env, "HOME=%s", entry->pw_dir);
}

/* Of systemd's specifiers, %h is the one that units for llama-swap use. */
static char *expand_home(const char *value, const struct swap_unit *unit)
{
	struct strbuf b = {0};

	for (const char *p; (p = strstr(value, "%h")); value = p + 2)
		strbuf_printf(&b, "%.*s%s", (int)(p - value), value,
			      env_get(unit->env.items, "HOME") ?: "");
	strbuf_puts(&b, value);
	return strbuf_take(&b);
}

static void read_setting(const char *line, struct swap_unit *unit)
{
	const char *equals = strchr(line, '=');
	AUTOFREE char *value = expand_home(equals ? equals + 1 : "", unit);

	if (startswith(line, "ExecStart=")) {
		strv_done(&unit->argv);
		swap_split(value, &unit->argv);
	} else if (startswith(line, "WorkingDirectory=")) {
		str_set(&unit->cwd, xstrdup(value + (*value == '-')));
	} else if (startswith(line, "Environment=")) {
		swap_split(value, &unit->env);
	} else if (startswith(line, "EnvironmentFile=")) {
		swap_read_env_file(value + (*value == '-'), &unit->env);
	} else if (startswith(line, "User=")) {
		swap_add_login_env(value, 0, &unit->env);
	}
}

static bool read_from(const char *dirs, const char *name, struct swap_unit *unit)
{
	CLEANUP(strv_done) struct strv folders = {0}, lines = {0};
	CLEANUP(globfree) glob_t overrides = {0};

	strv_split(&folders, dirs, ":");
	vec_foreach(folder, &folders) {
		AUTOFREE char *path = path_join(*folder, name);
		AUTOFREE char *pattern = xasprintf("%s.d/*.conf", path);

		if (!lines.n)
			read_lines(path, &lines);
		glob(pattern, overrides.gl_pathc ? GLOB_APPEND : 0, NULL, &overrides);
	}
	if (!lines.n)
		return false;
	for (size_t i = 0; i < overrides.gl_pathc; i++)
		read_lines(overrides.gl_pathv[i], &lines);
	swap_add_login_env(NULL, unit->of_user ? geteuid() : 0, &unit->env);
	vec_foreach(line, &lines)
		read_setting(strip(*line), unit);
	if (!unit->cwd)
		unit->cwd = xstrdup(unit->of_user ? env_get(unit->env.items, "HOME") : "/");
	return true;
}

bool swap_unit_read(const char *name, struct swap_unit *ret)
{
	*ret = (struct swap_unit){0};
	if (read_from(getenv("SYSTEMD_UNIT_PATH") ?: SYSTEM_DIRS, name, ret))
		return true;

	AUTOFREE char *own = path_in_xdg("XDG_CONFIG_HOME", ".config", "systemd/user");

	ret->of_user = true;
	return read_from(own, name, ret);
}

void swap_unit_done(struct swap_unit *unit)
{
	strv_done(&unit->argv);
	strv_done(&unit->env);
	free(unit->cwd);
}
