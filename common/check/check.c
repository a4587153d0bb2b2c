#include "check/check.h"

#include "base/secret.h"
#include "llama/machine.h"
#include "net/url.h"

#define DEFAULT_TIMEOUT (10 * SEC)
#define PROBING_TIMEOUT (5 * MINUTE)
#define FIRST_LOOK_BACK DAY
#define WEBHOOK_SHARE 5 /* a fifth of the time is kept for it */

/* Each audience has its own memory, so that a look by hand takes no alert away from cron. */
static const char *state_name(const struct check_options *options, bool notifies)
{
	if (options->cron || notifies)
		return "check-alerts.json";
	return options->prometheus ? "check-metrics.json" : "check.json";
}

/* A webhook in llamavet.conf is for the unattended runs. */
static const char *webhook(const struct settings *settings, const struct check_options *options)
{
	const bool wanted = options->cron || settings->origin[SETTING_NOTIFY] > ORIGIN_FILE;

	return wanted ? settings->value[SETTING_NOTIFY] : NULL;
}

static int check_settings(const struct settings *settings, struct error *err)
{
	const char *url = settings->value[SETTING_NOTIFY];
	AUTOFREE char *base = NULL;
	uint64_t margin;
	unsigned build;

	/* Whoever knows a webhook's URL can post to it, and with ntfy read it too. */
	secret_register(url);
	if (url && url_port(url) < 0)
		return error_set(err, -EINVAL, "notify: not an http or https URL");
	url = settings->value[SETTING_WEBUI_URL];
	if (url && url_base(url, &base, err) < 0)
		return error_wrap(err, -EINVAL, "webui-url");
	return llama_settings_read(settings, &margin, &build, err);
}

/* Notes how one of the check's own duties went, which may itself be news for the next one. */
static void note_duty(struct check *check, const char *duty, int r, const struct error *err)
{
	strv_push(&check->complete, duty);
	if (r < 0) {
		struct finding *f = finding_new(CAUSE_CHECK_IMPAIRED, CONFIDENCE_PROVED, NULL);

		finding_subject(f, duty);
		finding_summary(f, "The %s failed: %s.", duty, err->message);
		check_add(check, duty, f, false);
	}
	check_reconcile(check);
}

static void note_lost_state(struct check *check)
{
	struct finding *f = check_add(
		check, "state", finding_new(CAUSE_CHECK_IMPAIRED, CONFIDENCE_PROVED, NULL), true);

	finding_summary(f, "%s.", check->state.trouble.message);
	finding_fix(f, "None is needed. The day before its last write was read again.");
}

int check_run(const struct settings *settings, const struct check_options *options,
	      struct check *check, struct error *err)
{
	const usec_t usual = options->probes.n ? PROBING_TIMEOUT : DEFAULT_TIMEOUT;
	const usec_t timeout = options->timeout ?: usual;
	const char *url = webhook(settings, options);
	const char *name = state_name(options, url);
	struct error why;
	int r;

	*check = (struct check){settings, options, clock_monotonic()};
	if ((r = check_settings(settings, err)) < 0 ||
	    (r = check_state_open(settings, name, check->started + timeout / 2, &check->state,
				  err)) < 0)
		return r;

	const usec_t now = clock_now(), last_known = MIN(check->state.lost ?: now, now);

	check->deadline = check->started + timeout;
	check->scene = (struct scene){
		.settings = settings,
		.logs = options->logs.items,
		.probes = options->probes.items,
		.now = now,
		.since = options->since ?: MAX(last_known - FIRST_LOOK_BACK, 1),
		.rewind = options->since && !options->cron && !url,
		.deadline = check->deadline - (url ? timeout / WEBHOOK_SHARE : 0),
		.state_path = check->state.path,
	};
	if ((r = check_gather(check, err)) < 0)
		return r;
	if (check->state.lost)
		note_lost_state(check);
	check_count_events(check);
	note_duty(check, "state file", check_state_stage(&check->state, &why), &why);
	if (options->prometheus)
		note_duty(check, "metrics file",
			  check_write_metrics(check, options->prometheus, &why), &why);
	if (url)
		note_duty(check, "webhook", check_notify(check, url, &why), &why);
	return 0;
}

int check_commit(struct check *check, struct error *err)
{
	json_set(check->state.data, "open", TAKE(check->open));
	json_set(check->state.data, "blind", cJSON_CreateBool(check->report.undecided));
	return check_state_commit(&check->state, err);
}

void check_done(struct check *check)
{
	array_foreach(watch, check->watches)
		watch_done(watch);
	swap_done(&check->scene.swap);
	check_state_done(&check->state);
	report_done(&check->report);
	vec_done(&check->problems);
	vec_done(&check->gauges);
	strv_done(&check->read);
	strv_done(&check->complete);
	cJSON_Delete(check->open);
	cJSON_Delete(check->recovered);
}
