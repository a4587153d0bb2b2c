/* From YAML to command lines. The expected values are those of llama-swap v250. */
#include "swap-config.h"

#include "base/secret.h"
#include "swap/filter.h"
#include "swap/launch.h"
#include "swap/resident.h"
#include "swap/words.h"

#define MODEL "models:\n  a:\n    cmd: x ${PORT}\n"

static char *argv_of(const struct swap_config *config, const char *name)
{
	return strv_join(&swap_config_model(config, name)->argv, "|");
}

TEST(commands_split_without_a_shell)
{
	static const char *const cases[][2] = {
		{"a  'b c'\t\"d e\"f \"\"", "a|b c|d ef|"},
		{"a \"\\\" \\\\ \\n\" '\\n' b\\ c", "a|\" \\ \\n|\\n|b c"},
		{"a \\\n  # gone\n  b # kept", "a|b|#|kept"},
		{"a {\"k\":1} ~ $HOME > x;", "a|{k:1}|~|$HOME|>|x;"},
		{"C:\\bin\\x.exe \"C:\\my dir\\m\"", "C:binx.exe|C:\\my dir\\m"},
		{"a 'never closed", "a|never closed"},
	};

	array_foreach(c, cases) {
		CLEANUP(strv_done) struct strv words = {0};

		swap_split((*c)[0], &words);
		assert_new_string(strv_join(&words, "|"), (*c)[1]);
	}
}

TEST(macros_go_from_last_to_first)
{
	AUTOCONFIG config = parse("macros:\n"
				  "  ctx: 4096\n"
				  "  base: srv --port ${PORT} -c ${ctx} -a ${MODEL_ID}\n"
				  "models:\n"
				  "  plain:\n"
				  "    cmd: ${base} -m ${env.ROOT}/m # ${env.UNSET}\n"
				  "  own:\n"
				  "    macros: {ctx: 0x10, t: 0.60, big: 1000000.0, idle: 30}\n"
				  "    cmd: ${base} ${t} ${big}\n"
				  "    concurrencyLimit: ${idle}\n");

	assert_new_string(argv_of(config, "own"), "srv|--port|5800|-c|16|-a|own|0.6|1e+06");
	assert_new_string(argv_of(config, "plain"),
			  "srv|--port|5801|-c|4096|-a|plain|-m|/srv/my|models/m");
	assert_int_equal(swap_config_model(config, "own")->concurrency_limit, 30);
}

TEST(ports_follow_the_bytewise_order_of_ids)
{
	AUTOCONFIG config = parse("startPort: 9000\n"
				  "x-base: &base\n"
				  "  cmd: x ${PORT}\n"
				  "  concurrencyLimit: 5\n"
				  "models:\n"
				  "  m9: *base\n"
				  "  m10: {<<: *base, concurrencyLimit: 7}\n"
				  "  fixed: {cmd: x, proxy: 'http://h:1'}\n"
				  "  alpha: *base\n"
				  "  Beta: *base\n");
	CLEANUP(strbuf_done) struct strbuf seen = {0};

	vec_foreach(model, &config->models)
		strbuf_printf(&seen, "%s %d %d,", model->id, model->port, model->concurrency_limit);
	assert_string_equal(seen.data, "Beta 9000 5,alpha 9001 5,fixed 0 10,m10 9002 7,m9 9003 5,");
	assert_string_equal(config->models.items[0].proxy, "http://localhost:9000");
	assert_int_equal(config->ignored.n, 0);
}

TEST(names_lead_to_models_and_peers)
{
	AUTOCONFIG config =
		parse(MODEL "    aliases: [b]\n"
			    "    filters: {setParamsByID: {'${MODEL_ID}:fast': {n: 1}}}\n"
			    "peers: {far: {proxy: 'http://far', models: [big]}}\n"
			    "selectors: {any: {strategy: pin, targets: [b]}}\n");

	assert_string_equal(swap_config_model(config, "b")->id, "a");
	assert_string_equal(swap_config_model(config, "a:fast")->id, "a");
	assert_string_equal(swap_config_model(config, "any")->id, "a");
	assert_null(swap_config_model(config, "A"));
	assert_null(swap_config_model(config, "far/big"));
	assert_string_equal(swap_config_route(config, "big")->name, "far/big");
}

TEST(what_llama_swap_rejects_is_rejected)
{
	static const char *const cases[][2] = {
		{MODEL "    cmd: y\n", "c.yaml:4: the key cmd is already set on line 3"},
		{MODEL "    ttl: '5'\n", "c.yaml:4: models.a.ttl must be a number"},
		{MODEL "    env: {A: b}\n", "models.a.env must be a list"},
		{MODEL "    proxy: 127.0.0.1:${PORT}\n", "must be a URL"},
		{MODEL "    name: ${nope}\n", "unknown macro ${nope}"},
		{MODEL "    aliases: [b, b]\n", "the name b already belongs to a"},
		{MODEL "    <<: *nowhere\n", "has no anchor"},
		{MODEL "\tttl: 5\n", "not YAML"},
		{"a:\n%\xff b:\n", "c.yaml:2: not UTF-8"},
		{"# \033[0m\n", "a control character"},
		{"models:\n  a:\n    cmd: x --port 1\n", "needs ${PORT} in its cmd, or a proxy"},
		{"models:\n  a:\n    cmd: |\n      x ${PORT}\n      # ${env.UNSET}\n",
		 "UNSET is not set"},
		{MODEL "    name: \"x\"\n\t# after no comment\n", "not YAML"},
		{"\t# at the top\n" MODEL, "not YAML"},
		{MODEL "    name: 'open\n", "from line 4"},
		{MODEL "matrix: {evict_costs: {a: 0}, sets: {s: a}}\n", "1 or more"},
		{"macros: {p: '${q}', q: '${p}'}\n" MODEL "    name: ${p}\n", "no loops"},
		{"macros: {p: '${p}'}\n", "uses itself"},
		{"macros: {PORT: 1}\n", "reserved"},
		{"logToStdout: all\n", "one of: proxy, upstream, both, none"},
		{"apiKeys: ['a b']\n", "has a space"},
		{MODEL "groups: {g: {members: [b]}}\n", "unknown model, b"},
		{MODEL "groups: {g: {members: [a]}, h: {members: [a]}}\n", "already a member"},
		{MODEL "groups: {g: {}}\nmatrix: {sets: {s: a}}\n", "either groups or a matrix"},
		{MODEL "matrix: {sets: {s: 'a & +t', t: '+s'}}\n", "includes itself"},
		{MODEL "matrix: {sets: {s: '(a'}}\n", "cannot be read at its end"},
		{MODEL "routing: {router: {use: matrix}}\n", "matrix is not set"},
		{MODEL "peers: {p: {models: [m]}}\n", "needs a proxy"},
	};

	array_foreach(c, cases) {
		struct swap_config *config;
		struct error err;

		assert_int_equal(try_parse((*c)[0], &config, &err), -EINVAL);
		assert_contains(err.message, (*c)[1]);
	}
}

TEST(what_llama_swap_takes_is_taken)
{
	static const char *const cases[][2] = {
		{MODEL "    name: \"x\"# comment\n", "x"},
		{MODEL "    aliases: [b,# comment\n  c]# comment\n", ""},
		{MODEL "    name: |-# comment\n      x\n", "x"},
		{MODEL "    name:\n    |-\n      x\n", "x"},
		{MODEL "    name: \"x\n\ty\"\n", "x y"},
		{MODEL "    description: é\n    name: \"it\\'s \\'x\\'\"\n", "it's 'x'"},
		{MODEL "    # one\n\t# two\n\t\n    # three\n    name: x\n", "x"},
		{MODEL "    aliases:\n    - b\n    -\n", ""},
		{MODEL "    metadata: {a:}\n", ""},
		{MODEL "routing: {router: {use: ''}}\n", ""},
		{MODEL "---\nsecond: [\n", ""},
	};

	array_foreach(c, cases) {
		AUTOCONFIG config = parse((*c)[0]);

		assert_string_equal(swap_config_model(config, "a")->name, (*c)[1]);
	}
}

TEST(what_follows_the_first_document_is_ignored)
{
	AUTOCONFIG indented = parse(" logLevel: info\n" MODEL);
	AUTOCONFIG second = parse(MODEL "---\nlogLevel: info\n");
	AUTOCONFIG closed = parse("---\n" MODEL "---\n# the end\n");

	assert_int_equal(indented->models.n, 0);
	assert_int_equal(indented->ignored.items[0].line, 2);
	assert_true(indented->ignored.items[0].grave);
	assert_int_equal(second->ignored.items[0].line, 5);
	assert_false(second->ignored.items[0].grave);
	assert_int_equal(closed->ignored.n, 0);
}

TEST(mending_has_a_limit)
{
	CLEANUP(strbuf_done) struct strbuf text = {0};
	struct swap_config *config;
	struct error err;

	strbuf_puts(&text, MODEL "    name: \"");
	for (int i = 0; i < 101; i++)
		strbuf_puts(&text, "\\'");
	strbuf_puts(&text, "\"\n");
	assert_int_equal(try_parse(text.data, &config, &err), -E2BIG);
}

TEST(ignored_keys_come_with_a_hint)
{
	AUTOCONFIG config = parse("healthcheckTimeout: 5\n" MODEL "    TTL: 5\n"
				  "    args: []\n"
				  "    healthCheckTimeout: 900\n"
				  "    metadata: {anything: 1}\n"
				  "b: {cmd: y}\n");
	CLEANUP(strbuf_done) struct strbuf seen = {0};

	vec_foreach(ignored, &config->ignored)
		strbuf_printf(&seen, "%d %s %s\n", ignored->line, ignored->key,
			      ignored->hint ?: "-");
	assert_string_equal(seen.data,
			    "1 healthcheckTimeout did you mean healthCheckTimeout?\n"
			    "5 models.a.TTL did you mean ttl?\n"
			    "6 models.a.args -\n"
			    "7 models.a.healthCheckTimeout it counts only at the top level\n"
			    "9 b indent it under models\n");
	assert_int_equal(config->health_check_timeout, 120);
}

TEST(every_secret_is_registered)
{
	AUTOCONFIG config =
		parse("apiKeys: [first-secret]\n"
		      "macros: {api-key: second-secret, t: '${env.TOKEN}'}\n"
		      "peers: {p: {proxy: 'http://p', models: [m], apiKey: third-secret}}\n"
		      "models:\n  a:\n    cmd: x ${PORT} --api-key fourth-secret\n"
		      "    env: [HF_TOKEN=fifth-secret]\n");

	assert_int_equal(config->api_keys.n, 1);
	assert_new_string(secret_mask("first-secret second-secret third-secret fourth-secret "
				      "fifth-secret from-the-env"),
			  "*** *** *** *** *** ***");
}

TEST(filters_change_a_request)
{
	AUTOCONFIG config =
		parse(MODEL "    useModelName: real\n"
			    "    filters:\n"
			    "      stripParams: 'top_k, model'\n"
			    "      setParams: {temp: 0.5, stop: [x]}\n"
			    "      setParamsByID: {b: {temp: 1, kwargs.think: false}}\n");
	const char *text = "{\"model\":\"b\",\"top_k\":1,\"temp\":2}";
	AUTOJSON cJSON *body = NULL;

	assert_int_equal(json_parse(text, strlen(text), &body, NULL), 0);
	swap_filter_request(swap_config_model(config, "b"), body);
	assert_new_string(json_format(body, false),
			  "{\"model\":\"real\",\"temp\":1,\"stop\":[\"x\"],"
			  "\"kwargs\":{\"think\":false}}");
}

/* The heaviest company of a model among a to e, which weigh 1, 2, 4, 8 and 16. */
static uint64_t company(const char *routing, const char *name)
{
	static const uint64_t weights[] = {1, 2, 4, 8, 16};
	AUTOFREE char *text = xasprintf("models: {a: &m {cmd: 'x ${PORT}'}, b: *m, c: *m, d: *m, "
					"e: *m}\n%s\n",
					routing);
	AUTOCONFIG config = parse(text);
	bool marks[ARRAY_SIZE(weights)];

	return swap_company(config, swap_config_model(config, name), weights, marks);
}

TEST(groups_decide_by_the_model_that_loads)
{
	const char *helper =
		"groups: {g: {members: [a], exclusive: false}, h: {members: [b, c], swap: false}}";

	assert_int_equal(company("", "a"), 0);
	assert_int_equal(company(helper, "b"), 4);
	assert_int_equal(company(helper, "d"), 0);
	/* h and the default group evict each other, so a finds one of them. */
	assert_int_equal(company(helper, "a"), 16);
	assert_int_equal(company("groups: {g: {members: [a, b], persistent: true}}", "e"), 2);
}

TEST(a_matrix_allows_any_subset_of_a_set)
{
	const char *matrix =
		"matrix: {vars: {v: d}, sets: {s: '(a | b) & c', t: '+s & v | a & b'}}";

	assert_int_equal(company(matrix, "a"), 4 + 8);
	assert_int_equal(company(matrix, "c"), 2 + 8);
	assert_int_equal(company(matrix, "e"), 0);
}

/* The server's words, or why there is none; then where "/models/m.gguf" is, and port 8080. */
static char *launch_of(const char *cmd)
{
	AUTOFREE char *text =
		xasprintf("models:\n  a:\n    proxy: http://h\n    cmd: >\n      %s\n", cmd);
	AUTOCONFIG config = parse(text);
	CLEANUP(swap_launch_done) struct swap_launch launch;

	swap_launch_read(config, config->models.items, &launch);

	AUTOFREE char *words = strv_join(&launch.argv, " ");
	AUTOFREE char *path = swap_launch_path(&launch, "/models/m.gguf");

	if (launch.not_llama)
		return xstrdup(launch.not_llama);
	return xasprintf("%s; %s; %d; %s", words, path ?: "-", swap_launch_port(&launch, 8080),
			 launch.env.items[launch.env.n - 1]);
}

TEST(wrappers_come_off)
{
	static const char *const cases[][2] = {
		{"numactl -N 0 env A=1 /opt/ik-llama-server -c 1",
		 "/opt/ik-llama-server -c 1; /models/m.gguf; 8080; A=1"},
		{"./run.sh -m m.gguf", "./run.sh -m m.gguf; /models/m.gguf; 8080; PATH=/bin"},
		{"env A=/a taskset -c 0-3 /opt/srv --path /www -m m.gguf",
		 "/opt/srv --path /www -m m.gguf; /models/m.gguf; 8080; A=/a"},
		{"docker container run -v /b:/models llama.cpp -c 1",
		 "llama-server -c 1; /b/m.gguf; 0; HOME=/root"},
		{"sh -c 'cd /x && B=2 exec llama-server -c 1 2>&1 | tee log'",
		 "llama-server -c 1; /models/m.gguf; 8080; B=2"},
		{"docker run --rm -it --name llama-server -p 127.0.0.1:9000:8080 -v /a:/ -v/b:/models/:ro "
		 "--gpus=device=1 ghcr.io/ggml-org/llama.cpp:server-cuda -c 1",
		 "llama-server -c 1; /b/m.gguf; 9000; CUDA_VISIBLE_DEVICES=1"},
		{"podman run --network host --mount type=bind,src=/c,dst=/models -e TOKEN cuda "
		 "/app/llama-server",
		 "/app/llama-server; /c/m.gguf; 8080; TOKEN=from-the-env"},
		{"docker run -v /d:/mod --entrypoint llama-server img -c 1",
		 "llama-server -c 1; -; 0; HOME=/root"},
		{"docker run vllm/vllm-openai --model x", "runs the image vllm/vllm-openai"},
		{"python3 -m vllm.entrypoints.openai --model m.gguf", "runs vllm"},
		{"ssh box llama-server -m m.gguf", "runs ssh"},
		{"llama-server --models-dir /m", "runs llama-server as a router of its own"},
	};

	array_foreach(c, cases)
		assert_new_string(launch_of((*c)[0]), (*c)[1]);
}

RUN_TESTS(cmocka_unit_test(commands_split_without_a_shell),
	  cmocka_unit_test(macros_go_from_last_to_first),
	  cmocka_unit_test(ports_follow_the_bytewise_order_of_ids),
	  cmocka_unit_test(names_lead_to_models_and_peers),
	  cmocka_unit_test(what_llama_swap_rejects_is_rejected),
	  cmocka_unit_test(what_llama_swap_takes_is_taken),
	  cmocka_unit_test(what_follows_the_first_document_is_ignored),
	  cmocka_unit_test(mending_has_a_limit), cmocka_unit_test(ignored_keys_come_with_a_hint),
	  cmocka_unit_test(every_secret_is_registered), cmocka_unit_test(filters_change_a_request),
	  cmocka_unit_test(groups_decide_by_the_model_that_loads),
	  cmocka_unit_test(a_matrix_allows_any_subset_of_a_set),
	  cmocka_unit_test(wrappers_come_off))
