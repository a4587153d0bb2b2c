/* The part of the result that is no finding: each model's totals, and the facts that were asked
 * for. */
#include "logs/judge.h"
#include "logs/stamp.h"

/* Further names count as none. */
#define MODELS_MAX 1000
#define REQUESTS_KEPT 10000
#define LIVES_KEPT 500

struct logs_model *totals_of(struct judge *j, const struct site *site, struct life *life)
{
	__typeof__(j->result->models) *models = &j->result->models;

	if (life && life->totals)
		return &models->items[life->totals - 1];

	const char *name = life_name(life);
	struct logs_model *found = NULL;

	for (int attempt = 0; attempt < 2 && !found; attempt++) {
		vec_foreach(m, models)
			if (streq(m->name, name) && streq(m->host, site->host))
				found = m;
		if (!found && models->n >= MODELS_MAX)
			name = NULL;
	}
	if (!found) {
		found = vec_push(models);
		found->name = xstrdup(name);
		found->host = xstrdup(site->host);
	}
	if (life && *life->model)
		life->totals = (size_t)(found - models->items) + 1;
	return found;
}

usec_t life_load_time(const struct life *life)
{
	const struct output *o = &life->output;

	if (life->start_known && life->start.time && life->ready.time > life->start.time)
		return life->ready.time - life->start.time;
	if (o->serving_uptime)
		return o->serving_uptime;
	return o->banner && o->first.time && o->serving.time > o->first.time
		       ? o->serving.time - o->first.time
		       : 0;
}

static void speed_add(struct logs_speed *sum, const struct logs_speed *s)
{
	if (sum->time < INT64_MAX / 2)
		*sum = (struct logs_speed){sum->lines + s->lines, sum->tokens + s->tokens,
					   sum->time + s->time};
}

static enum logs_life_end outcome(const struct life *life)
{
	const struct output *o = &life->output;

	if (life_failed(life))
		return life->how;
	if (life->finding && (o->over || o->load_failed || o->phase < PHASE_LOADED))
		return life->ready.seq || o->phase >= PHASE_LOADED ||
				       life->finding->cause == CAUSE_UPSTREAM_CRASH
			       ? LOGS_DIED
			       : LOGS_NEVER_READY;
	return o->cleaned_up ? LOGS_STOPPED : life->how;
}

static void life_free(struct logs_life *life)
{
	finding_free(life->finding);
	free(life);
}

static void keep_life(struct judge *j, const struct site *site, const struct life *life)
{
	const struct output *o = &life->output;
	struct logs_life *kept = xmalloc(sizeof(*kept));

	*kept = (struct logs_life){
		.start = wall_time(life->start.time),
		.ready = wall_time(life->ready.time ?: o->serving.time),
		.end = life->how == LOGS_RUNNING ? 0 : wall_time(life->end.time),
		.load_time = life_load_time(life),
		.last_output = wall_time(o->last.time),
		.how = outcome(life),
		.tie = life->tie		      ? life->tie
		       : !o->first.seq		      ? LOGS_NO_OUTPUT
		       : site->timed || site->proxied ? LOGS_TIED
						      : LOGS_UNTIED,
		.build = o->build,
		.memory = o->memory,
		.prompt = o->prompt,
		.generation = o->generation,
		.finding = life->finding ? finding_copy(life->finding) : NULL,
		.id = life->id,
	};
	span_copy(kept->model, SPAN(life_name(life) ?: ""));
	span_copy(kept->exit, SPAN(life->exit.detail));
	if (j->result->lives.n == LIVES_KEPT) {
		life_free(j->result->lives.items[0]);
		memmove(j->result->lives.items, j->result->lives.items + 1,
			--j->result->lives.n * sizeof(kept));
	}
	*vec_push(&j->result->lives) = kept;
}

void totals_add_life(struct judge *j, const struct site *site, struct life *life)
{
	const bool real = life->ready.seq || life->output.first.seq || life->finding;

	if (!real || !life->counts)
		return;
	if (j->query->keep)
		keep_life(j, site, life);
	if (judge_hides(j, site))
		return;

	struct logs_model *m = totals_of(j, site, life);
	const usec_t took = life->ready_counts ? life_load_time(life) : 0;

	m->loads += life->ready_counts;
	m->failed_loads += life->failure_counts && outcome(life) == LOGS_NEVER_READY;
	if (took && took < DAY) {
		m->timed_loads++;
		m->load_time += took;
		m->longest_load = MAX(m->longest_load, took);
	}
	speed_add(&m->prompt, &life->output.prompt);
	speed_add(&m->generation, &life->output.generation);
}

static void drop_oldest_requests(struct logs_result *result, size_t keep)
{
	const size_t drop = result->requests.n > keep ? result->requests.n - keep : 0;

	if (!drop)
		return;
	for (size_t i = 0; i < drop; i++)
		finding_free(result->requests.items[i].finding);
	memmove(result->requests.items, result->requests.items + drop,
		keep * sizeof(*result->requests.items));
	result->requests.n = keep;
}

void totals_keep_request(struct judge *j, const struct request *r, const struct finding *f)
{
	if (!j->query->keep)
		return;
	if (j->result->requests.n == REQUESTS_KEPT + REQUESTS_KEPT / 4)
		drop_oldest_requests(j->result, REQUESTS_KEPT);

	struct logs_request *kept = vec_push(&j->result->requests);

	*kept = r->facts;
	kept->end = wall_time(r->line.at.time);
	kept->life_id = r->life ? r->life->id : 0;
	span_copy(kept->model, SPAN(life_name(r->life) ?: ""));
	if (!f)
		return;
	kept->finding = finding_copy(f);
	array_foreach(line, r->mark_lines)
		quote_cite(line, kept->finding);
	quote_cite(&r->line, kept->finding);
}

static int by_id(const void *a, const void *b)
{
	const uint64_t left = (*(struct logs_life *const *)a)->id,
		       right = (*(struct logs_life *const *)b)->id;

	return (left > right) - (left < right);
}

static int by_name(const void *a, const void *b)
{
	const struct logs_model *left = a, *right = b;

	if (!left->name || !right->name)
		return !left->name - !right->name ?: strcmp(left->host, right->host);
	return strcmp(left->name, right->name) ?: strcmp(left->host, right->host);
}

void totals_finish(struct judge *j, bool name_hosts)
{
	struct logs_result *result = j->result;
	size_t kept = 0;

	drop_oldest_requests(result, REQUESTS_KEPT);
	vec_sort(&result->lives, by_id);
	vec_foreach(r, &result->requests) {
		const struct logs_life key = {.id = r->life_id}, *key_ref = &key;
		struct logs_life **found =
			result->lives.n ? bsearch(&key_ref, result->lives.items, result->lives.n,
						  sizeof(key_ref), by_id)
					: NULL;

		r->life = found ? *found : NULL;
	}
	vec_sort(&result->models, by_name);
	vec_foreach(m, &result->models) {
		const bool used = m->requests || m->loads || m->failed_loads || m->prompt.lines ||
				  m->generation.lines;

		if (!name_hosts || !*m->host)
			str_set(&m->host, NULL);
		if (used && (!j->query->model || streq(m->name, j->query->model))) {
			result->models.items[kept++] = *m;
		} else {
			free(m->name);
			free(m->host);
		}
	}
	result->models.n = kept;
}

int logs_check_coverage(const struct logs_query *query, struct logs_result *result,
			struct error *err)
{
	bool model_seen = !query->model || result->models.n;

	vec_foreach(f, &result->report.findings)
		model_seen |= (*f)->model != NULL;
	if (!result->lines)
		return error_set(err, -ENODATA, "nothing was logged%s%s%s%s%s",
				 query->boot ? " in that boot" : "", query->since ? " since " : "",
				 query->since ? FMT_TIME(query->since) : "",
				 query->until ? " until " : "",
				 query->until ? FMT_TIME(query->until) : "");
	if (!model_seen && !result->report.findings.n)
		return error_set(err, -ENODATA,
				 "no line is about the model %s; --summary lists those in the log",
				 query->model);
	result->report.undecided = query->files && result->report.unread.n;
	if (result->cut_lines)
		report_unread(&result->report, "the ends of lines",
			      "a pager has cut %s of them, which may hide a status or a "
			      "duration; save the log with journalctl --no-pager >FILE",
			      FMT_INT(result->cut_lines));
	if ((query->since || query->until) && !result->first)
		report_unread(&result->report, "--since and --until",
			      "no line has a clock time, so all of them were judged");
	return 0;
}

void logs_result_done(struct logs_result *result)
{
	drop_oldest_requests(result, 0);
	vec_foreach(life, &result->lives)
		life_free(*life);
	vec_foreach(m, &result->models) {
		free(m->name);
		free(m->host);
	}
	vec_done(&result->requests);
	vec_done(&result->lives);
	vec_done(&result->models);
	report_done(&result->report);
	free(result->position);
	*result = (struct logs_result){0};
}
