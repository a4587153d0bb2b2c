#include "swap/swap.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/settings.h"
#include "net/url.h"
#include "swap/private.h"

static int load_config(const char *given, const struct error *undiscovered, struct swap *swap)
{
	CLEANUP(swap_context_done) struct swap_context context = {0};
	struct stat st;

	/* A service is taken only if it runs the given file, and it may add a folder to that. */
	swap_context_copy(&swap->service.context, &context);
	if (given && stat(given, &st) == 0 && S_ISDIR(st.st_mode))
		str_set(&context.config_dir, xstrdup(given));
	else if (given && !context.config_dir)
		str_set(&context.config, xstrdup(given));
	if (!context.config && swap->service.config_name)
		return error_set(&swap->config_error, -ESRCH,
				 "llama-swap's working folder is closed to this user; "
				 "name its %s with --config",
				 path_name(swap->service.config_name));
	if (!context.config && !context.config_dir)
		return error_set(&swap->config_error, -ESRCH, "%s; name its config with --config",
				 *undiscovered->message
					 ? undiscovered->message
					 : "it is not clear how llama-swap is started");
	return swap_config_load(&context, &swap->config, &swap->config_error);
}

int swap_open(const struct settings *settings, struct swap *ret, struct error *err)
{
	const char *given_url = settings->value[SETTING_SWAP_URL];
	const char *key = settings->value[SETTING_SWAP_KEY];
	struct error undiscovered = {0};
	char *url = NULL;

	if (given_url && url_base(given_url, &url, err) < 0)
		return error_wrap(err, -EINVAL, "swap-url");
	*ret = (struct swap){0};
	ret->service_status = swap_discover(settings, &ret->service, &undiscovered);
	ret->config_status = load_config(settings->value[SETTING_CONFIG], &undiscovered, ret);
	ret->api.url = url ?: xstrdup(ret->service.url);
	if (!ret->api.url)
		error_format(&ret->api_error, "%s; give its address with --swap-url",
			     *undiscovered.message ? undiscovered.message
						   : "it is not clear where llama-swap listens");
	if (!key && ret->config && ret->config->api_keys.n && ret->api.url &&
	    (!given_url || url_is_loopback(ret->api.url)))
		key = ret->config->api_keys.items[0];
	ret->api.key = xstrdup(key);
	return 0;
}

void swap_done(struct swap *swap)
{
	swap_service_done(&swap->service);
	swap_config_free(TAKE(swap->config));
	free(TAKE(swap->api.url));
	free(TAKE(swap->api.key));
}
