#include "base/settings.h"

#include <ctype.h>

#include "base/file.h"
#include "base/secret.h"

#define SYSTEM_CONF "/etc/llamavet.conf"
#define CONF_LIMIT MIB
#define SECRET_LIMIT (64 * KIB)

const struct setting_info setting_table[SETTING_COUNT] = {
#define SETTING(id, name, value, help) {name, value, help},
#include "base/settings.def"
#undef SETTING
};

void settings_set(struct settings *s, enum setting id, const char *value, enum origin origin)
{
	if (!setting_table[id].value)
		secret_register(value);
	if (isempty(value) || origin < s->origin[id])
		return;
	str_set(&s->value[id], xstrdup(value));
	s->origin[id] = origin;
}

/* "swap-url" as "SWAP_URL", which is also the form in which keys are compared. */
static char *shout(const char *name)
{
	char *copy = xstrndup(name, strlen(name));

	for (char *p = copy; *p; p++)
		*p = (char)(*p == '-' ? '_' : toupper((unsigned char)*p));
	return copy;
}

static void load_variables(struct settings *s)
{
	settings_set(s, SETTING_HF_TOKEN, getenv("HF_TOKEN"), ORIGIN_VARIABLE);
	for (enum setting id = 0; id < SETTING_COUNT; id++) {
		AUTOFREE char *name = shout(setting_table[id].name);
		AUTOFREE char *variable = xasprintf("LLAMAVET_%s", name);

		settings_set(s, id, getenv(variable), ORIGIN_VARIABLE);
	}
}

/* The value without its quotes, or else without a comment after it. */
static char *bare_value(char *value)
{
	char *end = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;

	if (end)
		value++;
	else
		end = strstr(value, " #") ?: strstr(value, "\t#");
	if (end)
		*end = '\0';
	return strip(value);
}

static int load_line(struct settings *s, char *line, struct error *err)
{
	if (!*line || *line == '#' || *line == ';')
		return 0;

	char *value = strchr(line, '=');

	if (!value)
		return error_set(err, -EINVAL, "expected NAME = VALUE");
	*value++ = '\0';

	AUTOFREE char *key = shout(strip(line));

	for (enum setting id = 0; id < SETTING_COUNT; id++) {
		AUTOFREE char *name = shout(setting_table[id].name);

		if (streq(name, startswith(key, "LLAMAVET_") ?: key)) {
			settings_set(s, id, bare_value(strip(value)), ORIGIN_FILE);
			return 0;
		}
	}
	return error_set(err, -EINVAL, "unknown setting '%s'; see llamavet.conf(5)", line);
}

static int load_file(struct settings *s, const char *path, bool required, struct error *err)
{
	AUTOFREE char *text = NULL;
	int r = file_read_text(path, CONF_LIMIT, &text, err);

	/* Under sudo -u, HOME may be a folder that is closed to us and holds no such file. */
	if (r < 0)
		return required || access(path, F_OK) == 0 ? r : 0;

	char *rest = text;

	for (unsigned number = 1; rest; number++) {
		r = load_line(s, strip(strsep(&rest, "\n")), err);
		if (r < 0)
			return error_wrap(err, r, "%s line %u", path, number);
	}
	return 0;
}

static int load_files(struct settings *s, struct error *err)
{
	const char *named = getenv("LLAMAVET_CONF");

	if (!isempty(named))
		return load_file(s, named, true, err);

	AUTOFREE char *own = path_in_xdg("XDG_CONFIG_HOME", ".config", "llamavet.conf");

	return load_file(s, SYSTEM_CONF, false, err) ?: load_file(s, own, false, err);
}

static int load_secret(struct settings *s, enum setting id, struct error *err)
{
	const enum setting file = id + 1;
	AUTOFREE char *text = NULL;

	if (!s->value[file] || s->origin[file] < s->origin[id])
		return 0;

	const int r = file_read_text(s->value[file], SECRET_LIMIT, &text, err);

	if (r < 0)
		return error_wrap(err, r, "%s", setting_table[file].name);

	const char *secret = strip(text);

	if (!*secret || strchr(secret, '\n'))
		return error_set(err, -EINVAL,
				 "%s must hold the secret on one line, and nothing else",
				 s->value[file]);
	settings_set(s, id, secret, s->origin[file]);
	return 0;
}

int settings_load(struct settings *s, uint64_t uses, struct error *err)
{
	load_variables(s);

	int r = load_files(s, err);

	for (enum setting id = 0; r == 0 && id + 1 < SETTING_COUNT; id++)
		if (!setting_table[id].value && (uses >> (id + 1) & 1))
			r = load_secret(s, id, err);

	const char *discovery = s->value[SETTING_DISCOVERY];

	if (r == 0 && discovery && !strcaseeq(discovery, "on") && !strcaseeq(discovery, "off"))
		return error_set(err, -EINVAL, "discovery must be on or off, not '%s'", discovery);
	return r;
}

void settings_done(struct settings *s)
{
	array_foreach(value, s->value)
		free(*value);
	*s = (struct settings){0};
}

bool settings_may_discover(const struct settings *s)
{
	return !strcaseeq(s->value[SETTING_DISCOVERY], "off");
}

int settings_state_path(const struct settings *s, const char *name, char **ret, struct error *err)
{
	AUTOFREE char *dir = xstrdup(s->value[SETTING_STATE_DIR])
				     ?: path_in_xdg("XDG_STATE_HOME", ".local/state", "llamavet");
	const int r = mkdir_parents(dir, 0700, err);

	if (r == 0)
		*ret = path_join(dir, name);
	return r;
}
