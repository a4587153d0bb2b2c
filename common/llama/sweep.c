/* The values that a flag is swept over, and the table of their estimates. */
#include "llama/sweep.h"

#include "base/number.h"
#include "llama/flags.h"
#include "llama/model.h"
#include "llama/show.h"
#include "report/out.h"
#include "report/table.h"

#define MOST_VALUES 256
#define MOST_STEPS 24 /* over a model's layers */
#define FIRST_CTX 4096

static const struct {
	const char *flag, *values;
} usual[] = {
	{"-ctk", "f16,q8_0,q4_0"},
	{"-ctv", "f16,q8_0,q4_0"},
	{"-fa", "on,off"},
	{"-np", "1,2,4,8"},
	{"-ub", "128,256,512,1024,2048,4096"},
	{"-b", "256,512,1024,2048"},
};

static void count_up(struct strv *values, unsigned last)
{
	const unsigned step = howmany(last, MOST_STEPS);

	for (unsigned n = 0; n < last; n += step)
		strv_pushf(values, "%u", n);
	strv_pushf(values, "%u", last);
}

static void usual_values(const struct llama_model *model, const char *flag, struct strv *values)
{
	if (llama_flag_same(flag, "-c")) {
		for (uint64_t ctx = FIRST_CTX; ctx < model->train_ctx; ctx *= 2)
			strv_pushf(values, "%u", (unsigned)ctx);
		strv_pushf(values, "%u", model->train_ctx);
	} else if (llama_flag_same(flag, "-ngl")) {
		count_up(values, model->n_layers + 1);
	} else if (llama_flag_same(flag, "-ncmoe")) {
		count_up(values, model->n_layers);
	}
	array_foreach(row, usual)
		if (llama_flag_same(flag, row->flag))
			strv_split(values, row->values, ",");
}

/* "c", "n-cpu-moe" and "--n-cpu-moe" all name a flag. A fork's needs its dashes and values. */
static char *with_dashes(const char *spec)
{
	const char *name = spec + strspn(spec, "-");
	AUTOFREE char *flag = xasprintf("--%.*s", (int)strcspn(name, "="), name);

	if (llama_flag_values(flag) >= 0)
		return TAKE(flag);
	if (llama_flag_values(flag + 1) >= 0)
		return xstrdup(flag + 1);
	return name > spec && strchr(spec, '=') ? xstrndup(spec, strcspn(spec, "=")) : NULL;
}

static struct llama_server *with_value(const struct llama_server *server, const char *flag,
				       const char *value, bool both_caches)
{
	CLEANUP(strv_done) struct strv argv = {0};

	strv_extend(&argv, server->args.argv.items);
	if (llama_flag_values(flag) != 0)
		llama_argv_set(&argv, flag, value);
	else if (flag_tristate(value) == 1)
		llama_argv_set(&argv, flag, NULL);
	else
		llama_argv_drop(&argv, flag);
	if (both_caches) {
		llama_argv_set(&argv, "-ctk", value);
		llama_argv_set(&argv, "-ctv", value);
	}
	return llama_server_with(server, argv.items);
}

int llama_sweep(const struct llama_server *server, const struct llama_machine *machine,
		const char *spec, struct llama_sweep *ret, struct error *err)
{
	AUTOFREE char *flag = with_dashes(spec);
	CLEANUP(strv_done) struct strv values = {0};
	const char *given = strchr(spec, '=');
	bool both_caches; /* usual builds have no kernels for two different types */

	if (!flag)
		return error_set(err, -EINVAL, "--sweep: llama-server has no flag '%s'", spec);
	if (given)
		strv_split(&values, given + 1, ",");
	else if (llama_flag_values(flag) == 0)
		strv_split(&values, "off,on", ",");
	else
		usual_values(server->model, flag, &values);
	if (!values.n || values.n > MOST_VALUES)
		return error_set(err, -EINVAL, "--sweep: give 1 to %d values, as in %s=A,B,C",
				 MOST_VALUES, flag);
	both_caches = !given && (llama_flag_same(flag, "-ctk") || llama_flag_same(flag, "-ctv"));
	*ret = (struct llama_sweep){.flag = both_caches ? xstrdup("-ctk/-ctv") : xstrdup(flag)};
	vec_foreach(value, &values) {
		struct llama_sweep_row *row = vec_push(&ret->rows);

		row->value = xstrdup(*value);
		row->server = with_value(server, flag, *value, both_caches);
		llama_estimate(row->server, machine, &row->estimate);
	}
	return 0;
}

void llama_sweep_done(struct llama_sweep *sweep)
{
	vec_foreach(row, &sweep->rows) {
		free(row->value);
		llama_server_free(row->server);
	}
	vec_done(&sweep->rows);
	str_set(&sweep->flag, NULL);
}

void llama_sweep_json(cJSON *object, const struct llama_sweep *sweep)
{
	cJSON *list = json_add_array(object, "sweep");

	vec_foreach(row, &sweep->rows) {
		cJSON *item = json_add_object(list, NULL);

		json_add_string(item, "value", row->value);
		json_add_strings(item, "args", row->server->args.argv.items);
		llama_json(item, row->server, &row->estimate, NULL);
	}
}

void llama_sweep_show(const struct llama_sweep *sweep)
{
	AUTOTABLE struct libscols_table *table =
		table_new(">VALUE", ">WEIGHTS", ">CACHE", ">COMPUTE", ">GPU", ">SPARE", ">HOST",
			  "RESULT", NULL);

	vec_foreach(row, &sweep->rows) {
		const struct llama_estimate *e = &row->estimate;

		table_row(table, NULL, row->value, FMT_MIB(e->gpu.model),
			  FMT_MIB(e->gpu.kv + e->gpu.rs), FMT_MIB(e->gpu.compute),
			  FMT_MIB(e->gpu.total), e->unjudged ? "-" : FMT_MIB(e->headroom),
			  FMT_MIB(e->host.total - e->host.pool), llama_verdict_text(e));
	}
	out_heading("MiB by %s", sweep->flag);
	table_print(table, 2);
}
