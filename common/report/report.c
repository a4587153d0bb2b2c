#include "report/report.h"

struct finding *finding_new(enum cause cause, enum confidence confidence, const char *model)
{
	struct finding *f = xmalloc(sizeof(*f));

	*f = (struct finding){
		.cause = cause,
		.severity = cause_table[cause].severity,
		.confidence = confidence,
		.model = xstrdup(model),
		.count = 1,
	};
	return f;
}

struct finding *finding_copy(const struct finding *f)
{
	struct finding *copy = finding_new(f->cause, f->confidence, f->model);

	copy->severity = f->severity;
	copy->host = xstrdup(f->host);
	copy->first = f->first;
	copy->last = f->last;
	copy->count = f->count;
	copy->summary = xstrdup(f->summary);
	copy->fix = xstrdup(f->fix);
	copy->extra = cJSON_Duplicate(f->extra, true);
	vec_foreach(e, &f->evidence)
		finding_evidence(copy, e->source, e->time, "%s", e->text);
	return copy;
}

void finding_free(struct finding *f)
{
	if (!f)
		return;
	vec_foreach(e, &f->evidence) {
		free(e->source);
		free(e->text);
	}
	vec_done(&f->evidence);
	cJSON_Delete(f->extra);
	free(f->model);
	free(f->host);
	free(f->summary);
	free(f->fix);
	free(f);
}

void finding_summary(struct finding *f, const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	str_set(&f->summary, xvasprintf(format, ap));
	va_end(ap);
}

void finding_fix(struct finding *f, const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	str_set(&f->fix, xvasprintf(format, ap));
	va_end(ap);
}

void finding_evidence(struct finding *f, const char *source, usec_t time, const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	const struct evidence e = {xstrdup(source), time, xvasprintf(format, ap)};
	va_end(ap);
	*vec_push(&f->evidence) = e;
}

void finding_seen(struct finding *f, usec_t time)
{
	if (!time)
		return;
	f->first = f->first ? MIN(f->first, time) : time;
	f->last = MAX(f->last, time);
}

const char *finding_get_summary(const struct finding *f)
{
	return f->summary ?: cause_table[f->cause].meaning;
}

const char *finding_get_fix(const struct finding *f)
{
	return f->fix ?: cause_table[f->cause].fix;
}

const char *confidence_name(enum confidence confidence)
{
	static const char *const names[] = {"possible", "likely", "proved"};

	return names[confidence];
}

struct finding *report_take(struct report *r, struct finding *f)
{
	*vec_push(&r->findings) = f;
	return f;
}

struct finding *report_add(struct report *r, enum cause cause, enum confidence confidence,
			   const char *model)
{
	return report_take(r, finding_new(cause, confidence, model));
}

void report_merge(struct report *r, struct report *from)
{
	vec_foreach(f, &from->findings)
		report_take(r, TAKE(*f));
	vec_foreach(u, &from->unread)
		*vec_push(&r->unread) = TAKE(*u);
	r->undecided |= from->undecided;
	report_done(from);
}

void report_unread(struct report *r, const char *source, const char *format, ...)
{
	va_list ap;

	va_start(ap, format);
	const struct unread u = {xstrdup(source), xvasprintf(format, ap)};
	va_end(ap);
	*vec_push(&r->unread) = u;
}

struct finding *report_find(const struct report *r, enum cause cause, const char *model)
{
	vec_foreach(f, &r->findings)
		if ((*f)->cause == cause && (!model || streq((*f)->model, model)))
			return *f;
	return NULL;
}

#define RANKS 6

static int rank(const struct finding *f)
{
	const int by_severity = STATUS_CRITICAL - (int)MIN(f->severity, STATUS_CRITICAL);

	return by_severity + (f->cause == CAUSE_UNEXPLAINED ? RANKS / 2 : 0);
}

void report_sort(struct report *r)
{
	struct report sorted = {0};

	for (int i = 0; i < RANKS; i++)
		vec_foreach(f, &r->findings)
			if (rank(*f) == i)
				report_take(&sorted, *f);
	vec_done(&r->findings);
	r->findings = sorted.findings;
}

enum status report_status(const struct report *r)
{
	enum status worst = STATUS_OK;

	vec_foreach(f, &r->findings)
		worst = MAX(worst, (*f)->severity);
	return worst == STATUS_OK && r->undecided ? STATUS_UNKNOWN : worst;
}

void report_done(struct report *r)
{
	vec_foreach(f, &r->findings)
		finding_free(*f);
	vec_foreach(u, &r->unread) {
		free(u->source);
		free(u->reason);
	}
	vec_done(&r->findings);
	vec_done(&r->unread);
	r->undecided = false;
}

cJSON *evidence_json(const struct evidence *e)
{
	cJSON *object = must_exist(cJSON_CreateObject());

	json_add_string(object, "source", e->source);
	json_add_time(object, "time", e->time);
	json_add_string(object, "text", e->text);
	return object;
}

cJSON *finding_json(const struct finding *f)
{
	cJSON *object = must_exist(cJSON_CreateObject());

	json_add_string(object, "cause", cause_name(f->cause));
	json_add_string(object, "severity", status_name(f->severity));
	json_add_string(object, "confidence", confidence_name(f->confidence));
	json_add_string(object, "model", f->model);
	if (f->host)
		json_add_string(object, "host", f->host);
	json_add_time(object, "first", f->first);
	json_add_time(object, "last", f->last);
	json_add_int(object, "count", (int64_t)f->count);
	json_add_string(object, "summary", finding_get_summary(f));

	cJSON *evidence = json_add_array(object, "evidence");

	vec_foreach(e, &f->evidence)
		json_add(evidence, NULL, evidence_json(e));
	json_add_string(object, "fix", finding_get_fix(f));
	json_foreach(member, f->extra)
		json_add(object, member->string, cJSON_Duplicate(member, true));
	return object;
}

cJSON *report_json(struct report *r)
{
	cJSON *document = must_exist(cJSON_CreateObject());

	report_sort(r);
	json_add_string(document, "status", status_name(report_status(r)));

	cJSON *findings = json_add_array(document, "findings");
	cJSON *unread = json_add_array(document, "unread");

	vec_foreach(f, &r->findings)
		json_add(findings, NULL, finding_json(*f));
	vec_foreach(u, &r->unread) {
		cJSON *item = json_add_object(unread, NULL);

		json_add_string(item, "source", u->source);
		json_add_string(item, "reason", u->reason);
	}
	return document;
}
