/* Repeats fold into one finding, which then says how often it was and what it cost. */
#include "logs/judge.h"
#include "logs/stamp.h"

/* Beyond this many findings, further models and hosts share one for each cause. */
#define GROUPS_MAX 500
#define LOOP_DEATHS 3
#define LOOP_GAP (5 * MINUTE)
/* Open WebUI's titles, tags and follow-ups are short, and not streamed. */
#define TASK_REPLY_BYTES 2000

static struct group *find_group(struct judge *j, const struct site *site, enum cause cause,
				const char *model)
{
	const bool untied = site_is_untied(site);

	vec_foreach(g, &j->groups)
		if (g->finding->cause == cause && g->untied == untied &&
		    streq(g->host, site->host) &&
		    (cause == CAUSE_SWAP_THRASH || streq(g->finding->model, model)))
			return g;
	return NULL;
}

struct group *fold(struct judge *j, const struct site *site, const struct finding *f,
		   bool new_incident)
{
	struct group *g = find_group(j, site, f->cause, f->model);
	const char *model = g || j->groups.n < GROUPS_MAX ? f->model : NULL;

	g = g ?: find_group(j, site, f->cause, model);
	if (!g) {
		g = vec_push(&j->groups);
		g->finding = finding_new(f->cause, CONFIDENCE_POSSIBLE, model);
		g->finding->count = 0;
		g->finding->severity = STATUS_OK;
		g->host = site->host;
		g->untied = site_is_untied(site);
	}

	struct finding *sum = g->finding;

	/* The latest of the best-founded occurrences speaks for all. */
	if (!sum->severity || (new_incident && f->confidence >= sum->confidence)) {
		g->finding = finding_copy(f);
		str_set(&g->finding->model, TAKE(sum->model));
		g->finding->count = sum->count;
		g->finding->severity = MAX(f->severity, sum->severity);
		finding_seen(g->finding, sum->first);
		finding_seen(g->finding, sum->last);
		finding_free(sum);
	}
	finding_seen(g->finding, f->last);
	g->finding->count += new_incident;
	return g;
}

void fold_hit(struct group *g, const struct request *r)
{
	struct hit *hit = &g->last_hits[g->hits++ % ARRAY_SIZE(g->last_hits)];

	*hit = (struct hit){wall_time(r->line.at.time), r->facts.duration, r->facts.status};
	span_copy(hit->path, SPAN(r->facts.path));
}

void fold_death(struct group *g, usec_t time)
{
	struct burst *b = &g->burst;

	if (!b->deaths || llabs(time - b->last) > LOOP_GAP)
		*b = (struct burst){.first = time};
	*b = (struct burst){b->deaths + 1, MIN(b->first, time), MAX(b->last, time)};
	if (time && b->deaths > g->longest_burst.deaths)
		g->longest_burst = *b;
}

void fold_thrash(struct judge *j, const struct site *site, const struct life *life)
{
	CLEANUP(finding_freep)
	struct finding *f = finding_new(CAUSE_SWAP_THRASH, CONFIDENCE_PROVED, life_name(life));
	const struct group *before = find_group(j, site, f->cause, NULL);
	const size_t n = before ? before->finding->evidence.n : 0;

	/* The last few loads show the back and forth. */
	for (size_t i = n > 3 ? n - 3 : 0; i < n; i++) {
		const struct evidence *e = &before->finding->evidence.items[i];

		finding_evidence(f, e->source, e->time, "%s", e->text);
	}
	finding_evidence(f, life->ready_line.source, wall_time(life->ready.time), "%s",
			 life->ready_line.text);
	finding_seen(f, wall_time(life->ready.time));

	struct group *g = fold(j, site, f, true);

	g->wasted += life_load_time(life);
	if (*life->model && g->models.n < 8 && !strv_contains(&g->models, life->model))
		strv_push(&g->models, life->model);
	if (life->from_webui && life->largest_reply < TASK_REPLY_BYTES)
		str_set(&g->task_model, xstrdup(life_name(life)));
}

static void describe_thrash(struct group *g)
{
	struct finding *f = g->finding;
	AUTOFREE char *models = strv_join(&g->models, ", ");
	CLEANUP(strbuf_done) struct strbuf text = {0};

	strbuf_printf(&text,
		      "Models keep evicting each other%s%s. %s load%s brought back a "
		      "model that had just been unloaded",
		      *models ? ": " : "", models, FMT_INT(f->count), plural(f->count));
	if (g->wasted)
		strbuf_printf(&text, ", which wasted %s", FMT_DURATION(g->wasted));
	strbuf_putc(&text, '.');
	if (g->task_model) {
		strbuf_printf(&text,
			      " The replies of %s are short and go to Open WebUI, so its "
			      "title and tag requests are the suspect.",
			      g->task_model);
		finding_fix(f,
			    "In Open WebUI's Admin Settings > Interface, set the task "
			    "model to Current Model; "
			    "or keep %s resident, in a llama-swap group with persistent: "
			    "true and exclusive: false.",
			    g->task_model);
	}
	finding_summary(f, "%s", text.data);
	json_add_strings(f->extra, "models", g->models.items);
	json_add_double(f->extra, "wasted_s", (double)g->wasted / SEC, 1);
}

static void describe_group(struct group *g)
{
	struct finding *f = g->finding;
	const struct burst *b = &g->longest_burst;
	const size_t room = ARRAY_SIZE(g->last_hits);

	f->extra = f->extra ?: must_exist(cJSON_CreateObject());
	if (f->cause == CAUSE_SWAP_THRASH)
		describe_thrash(g);
	if (b->deaths >= LOOP_DEATHS)
		finding_summary(f, "%s It is a crash loop: %s failures in %s.",
				finding_get_summary(f), FMT_INT(b->deaths),
				FMT_DURATION(b->last - b->first));
	if (g->hits > 1 || (g->hits && f->count > 1))
		finding_summary(f, "%s %s request%s hit.", finding_get_summary(f), FMT_INT(g->hits),
				g->hits == 1 ? " was" : "s were");
	json_add_bool(f->extra, "crash_loop", b->deaths >= LOOP_DEATHS);
	json_add_int(f->extra, "requests_hit", (int64_t)g->hits);

	cJSON *list = json_add_array(f->extra, "requests");

	for (uint64_t i = g->hits > room ? g->hits - room : 0; i < g->hits; i++) {
		const struct hit *hit = &g->last_hits[i % room];
		cJSON *item = json_add_object(list, NULL);

		json_add_time(item, "time", hit->time);
		json_add_string(item, "path", hit->path);
		json_add_int(item, "status", hit->status);
		json_add_int(item, "duration_ms", hit->duration / MSEC);
	}
}

/* Among findings of one severity: of this log's time, then exact, then costly, then early. */
static int by_weight(const void *left, const void *right)
{
	const struct group *pair[] = {left, right};
	int64_t keys[2][5];

	for (size_t i = 0; i < 2; i++) {
		const struct finding *f = pair[i]->finding;

		keys[i][0] = pair[i]->untied && f->evidence.n &&
			     streq(f->evidence.items[0].source, "llama-server");
		keys[i][1] = f->cause == CAUSE_START_FAILED || f->cause == CAUSE_UPSTREAM_CRASH ||
			     f->cause == CAUSE_PROXY_STOPPED;
		keys[i][2] = -(int64_t)f->confidence;
		keys[i][3] = -(int64_t)MAX(f->count, pair[i]->hits);
		keys[i][4] = (int64_t)pair[i]->order;
	}
	for (size_t k = 0; k < ARRAY_SIZE(keys[0]); k++)
		if (keys[0][k] != keys[1][k])
			return keys[0][k] < keys[1][k] ? -1 : 1;
	return 0;
}

static bool is_wanted(const struct judge *j, const struct group *g)
{
	const char *model = j->query->model;

	if (j->following &&
	    !g->finding->count) /* more requests ran into an incident that is known */
		return false;
	return !model || !g->finding->model || streq(g->finding->model, model) ||
	       strv_contains(&g->models, model);
}

void fold_finish(struct judge *j, bool name_hosts, struct report *to)
{
	vec_foreach(g, &j->groups)
		g->order = (size_t)(g - j->groups.items);
	vec_sort(&j->groups, by_weight);
	vec_foreach(g, &j->groups) {
		if (is_wanted(j, g)) {
			g->finding->count = MAX(g->finding->count, 1U);
			g->finding->host = name_hosts && *g->host ? xstrdup(g->host) : NULL;
			describe_group(g);
			report_take(to, TAKE(g->finding));
		}
		finding_free(g->finding);
		strv_done(&g->models);
		free(g->task_model);
	}
	vec_done(&j->groups);
	report_sort(to);
}
