#!/usr/bin/env bats
# llamavet-sync on SQLite files, and the faults of its servers. tests/stack has the real API.
load common
load mock

SWAP_IN_DOCKER=http://host.docker.internal:8080/v1

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	LLAMAVET_SWAP_URL=$(mock_start swap "GET /v1/models file=$PWD/models.json")
	export LLAMAVET_SWAP_URL LLAMAVET_DB=$PWD/webui.db
	site 0.12
}

teardown() {
	mock_stop
}

sql() {
	sqlite3 webui.db "$@"
}

# site RELEASE: a new database with one connection, and rows for the models a, b and old.
site() {
	RELEASE=$1
	rm -rf webui.db "$XDG_STATE_HOME"
	sql -cmd 'PRAGMA synchronous = OFF' <"$FIXTURES/registry/schema-$1.sql"
	sql "INSERT INTO user (id, name, email, role, profile_image_url, created_at, updated_at,
			last_active_at) VALUES ('root', 'Admin', 'a@example.com', 'admin', '', 1, 1, 1);
		INSERT INTO \"group\" (id, name) VALUES ('g1', 'Staff')"
	[ "$1" = 0.12 ] || sql "INSERT INTO config (id, data, version) VALUES (1, '{}', 0)"
	setting ollama.enable false
	connections "\"$SWAP_IN_DOCKER\"" '{}'
	row a
	row b
	row old
	serves a b
}

setting() {
	if [ "$RELEASE" = 0.12 ]; then
		sql "REPLACE INTO config VALUES ('$1', '$2', 1)"
	else
		sql "UPDATE config SET data = json_set(data, '\$.$1', json('$2'))"
	fi
}

setting_is() {
	local query="SELECT json_extract(data, '\$.$1') FROM config"
	[ "$RELEASE" != 0.12 ] || query="SELECT json_extract(value, '\$') FROM config WHERE key = '$1'"
	[ "$(sql "$query")" = "$2" ] || fail "$1 is '$(sql "$query")'"
}

connections() {
	setting openai.api_base_urls "[$1]"
	setting openai.api_configs "$2"
}

# row ID [BASE]: a row, or a preset, that everyone may use.
row() {
	sql "INSERT INTO model (id, user_id, base_model_id, name, params, meta, created_at, updated_at)
		VALUES ('$1', 'root', nullif('${2:-}', ''), '$1',
			'{\"seed\": 9007199254740993, \"top_p\": 1.0}', '{}', 1, 1)"
	[ "$RELEASE" = 0.6 ] ||
		sql "INSERT INTO access_grant VALUES ('g-$1', 'model', '$1', 'user', '*', 'read', 1)"
}

# serves MODEL...: each is an id, or a JSON object as llama-swap lists it.
serves() {
	jq -n '{data: [$ARGS.positional[] | fromjson? // {id: .}]}' --args "$@" >models.json
}

config() {
	printf '%s\n' models: "$@" >config.yaml
	export LLAMAVET_CONFIG=$PWD/config.yaml
}

rows() {
	sql '.dump model model_history access_grant' | sort
}

plan_is() {
	json '[.plan[] | .action + " " + .id] | join(", ")' "$1"
}

column_is() {
	local actual
	actual=$(sql "SELECT $2 FROM model WHERE id = '$1'")
	[ "$actual" = "$3" ] || fail "$2 of $1 is '$actual', not '$3'"
}

@test "sync: a registry in step is ok, and drift is a warning that changes nothing" {
	serves a b old
	run -0 llamavet-sync
	[[ ${lines[0]} == "OK: Open WebUI is in step"* ]]

	serves a b new
	before=$(sql .dump)
	run -1 llamavet-sync
	[[ ${lines[0]} == "WARNING: 2 changes"* ]]
	has "add new for admins only"
	has "retire old gone from llama-swap"
	has "no-row: new"
	has "--grant everyone"
	[ "$(sql .dump)" = "$before" ]
	[ "$(mock_requests swap | jq -r '.method + .path' | sort -u | xargs)" = \
		"GET/api/events GET/running GET/v1/models" ]
}

@test "sync: on each schema a second run does nothing and undo restores every byte" {
	for release in 0.6 0.8 0.12; do
		site "$release"
		row preset old
		setting ui.default_models '"old,a"'
		serves '{"id": "a", "name": "Model A"}' b new
		before=$(rows)

		run -0 llamavet-sync --json --apply --prune --grant group:staff --replace old=new
		json '[.done[].action] | join(" ")' "rename add repoint set delete"
		json .restart_needed "$([ "$release" = 0.12 ] && echo false || echo true)"
		[ "$(stat -c %a "$(jq -r .undo_file <<<"$output")")" = 600 ]
		column_is preset 'base_model_id || params' 'new{"seed": 9007199254740993, "top_p": 1.0}'
		column_is new user_id root
		setting_is ui.default_models new,a

		after=$(sql .dump)
		run -0 llamavet-sync --json --apply --prune --grant group:staff --replace old=new
		json '[.done, .undo_file]' '[[],null]'
		json '[.hidden[] | join(" ")]' '["preset base-closed on new","new limited group Staff"]'
		[ "$(sql .dump)" = "$after" ]

		run -0 llamavet-sync --undo
		[ "$(rows)" = "$before" ]
		setting_is ui.default_models old,a
		run -3 llamavet-sync --undo
		has "nothing to undo"
	done
}

@test "sync: a new model is private unless asked otherwise, also where null means everyone" {
	site 0.6
	serves a b old new
	run -0 llamavet-sync --json --apply
	json '.hidden[] | [.id, .reason]' '["new","no-grant"]'
	run -0 llamavet-sync --json --apply --grant everyone
	json .done '[]'
	run -0 llamavet-sync --json --apply --grant everyone --share new
	json .hidden '[]'
	column_is new 'access_control IS NULL' 1
}

@test "sync: a successor can be like the model that the same run deletes" {
	serves a b new
	run -0 llamavet-sync --json --apply --prune --grant like:old
	json .hidden '[]'
	run -0 llamavet-sync --apply --prune --grant like:old
}

@test "sync: grants left behind by a row deleted by hand do not come alive" {
	sql "DELETE FROM model WHERE id = 'b'"
	run -0 llamavet-sync --json --apply
	json '.hidden[] | [.id, .reason]' '["b","no-grant"]'
}

@test "sync: a model that returns is switched on again, one a person switched off is not" {
	row preset old
	run -0 llamavet-sync --apply
	column_is old is_active 0
	column_is preset is_active 0
	sql "UPDATE model SET is_active = 0 WHERE id = 'b'"
	serves a b old
	run -1 llamavet-sync --json
	plan_is "restore old, restore preset"
	json '[.hidden[] | .id + " " + .reason]' '["b inactive","old inactive"]'
}

@test "sync: --replace after the fact brings a disabled preset back" {
	row preset old
	run -0 llamavet-sync --apply
	run -0 llamavet-sync --apply --replace old=a
	column_is preset 'base_model_id || is_active' a1
}

@test "sync: names follow llama-swap unless a person chose them" {
	sql "UPDATE model SET name = 'Mine' WHERE id = 'b'"
	serves '{"id": "a", "name": "A1"}' '{"id": "b", "name": "B1"}' old
	run -0 llamavet-sync --apply
	serves '{"id": "a", "name": "A2"}' '{"id": "b", "name": "B2"}' old
	run -0 llamavet-sync --apply
	column_is a name A2
	column_is b name Mine
}

@test "sync: a model renamed with its old id as an alias keeps its row's contents" {
	row preset old
	serves a b old
	run -0 llamavet-sync
	serves a b '{"id": "new", "meta": {"llamaswap": {"aliases": ["old"]}}}'
	run -0 llamavet-sync --json --apply
	json '[.done[] | .action + " " + .id]' '["rename new","repoint preset"]'
	json .hidden '[]'
	column_is new params '{"seed": 9007199254740993, "top_p": 1.0}'
}

@test "sync: aliases and unlisted models are neither added nor retired" {
	row nick
	row preset nick
	config '  a: {cmd: x, proxy: "http://x", aliases: [nick]}' \
		'  old: {cmd: x, proxy: "http://x", unlisted: true}' \
		'  secret: {cmd: x, proxy: "http://x", unlisted: true}'
	run -1 llamavet-sync --json
	plan_is ""
	json '.findings[].cause' dangling-model
	json '.left[] | [.id, .reason]' '["preset","dangling"]'
}

@test "sync: without a config, llama-swap's events or processes tell what is unlisted" {
	row nick
	row gone
	jq -nr '{type: "logData", data: "modelStatus"}, {type: "modelStatus",
		data: [{id: "a", aliases: ["nick"]}, {id: "b"}, {id: "old", unlisted: true}] | tojson}
		| "event:message\ndata:\(.)\n"' >events
	url=$(mock_start full "GET /v1/models file=$PWD/models.json" \
		"GET /api/events times=1 file=$PWD/events type=text/event-stream hang" \
		"GET /running 'body={\"running\": [{\"model\": \"old\"}]}'")
	run -1 llamavet-sync --json --swap-url "$url"
	plan_is "retire gone"
	json .unread '[]'
	run -1 llamavet-sync --json --swap-url "$url"
	plan_is "retire gone, retire nick"
	json '.unread[].source' "llama-swap's config"
}

@test "sync: what it knows of one site is no proof for another" {
	connections "\"https://api.openai.com/v1\", \"$SWAP_IN_DOCKER\"" '{}'
	cp webui.db other.db
	sqlite3 other.db "UPDATE model SET is_active = 0 WHERE id = 'b'"
	other=$(mock_start other "GET /v1/models file=$PWD/models.json")
	serves a b old
	run -0 llamavet-sync
	serves a
	run -0 llamavet-sync --apply
	column_is b is_active 0

	serves a b
	run -0 llamavet-sync --json --db other.db --swap-url "$other"
	json '[.hidden[], .left[] | .id + " " + .reason]' '["b inactive","old orphan"]'
	run -1 llamavet-sync --json
	plan_is "restore b"
}

@test "sync: an undo also takes back the word of --retire" {
	connections "\"https://api.openai.com/v1\", \"$SWAP_IN_DOCKER\"" '{}'
	run -0 llamavet-sync --apply --prune --retire old
	run -0 llamavet-sync --apply --prune --retire old
	run -0 llamavet-sync --undo
	run -0 llamavet-sync --apply --prune
	column_is old is_active 1
}

@test "sync: the old access column beside the grants opens nothing" {
	sql "ALTER TABLE model ADD COLUMN access_control JSON; DELETE FROM access_grant"
	serves a b new
	before=$(rows)
	run -0 llamavet-sync --json --apply --prune --grant like:a
	json '[.hidden[].reason] | unique' '["no-grant"]'
	run -0 llamavet-sync --undo
	[ "$(rows)" = "$before" ]
}

@test "sync: a setting or a listed id that may name nothing is reported" {
	connections "\"https://api.openai.com/v1\", \"$SWAP_IN_DOCKER\"" '{}'
	setting task.model.external '"lost"'
	serves a b old
	run -0 llamavet-sync --json
	json '.left[] | join(" ")' "lost orphan the task model"
	connections "\"$SWAP_IN_DOCKER\"" '{"0": {"model_ids": ["a", "b", "old", "lost"]}}'
	run -1 llamavet-sync --json
	json '[.left[] | select(.reason == "dangling") | .id]' '["lost"]'
	run -0 llamavet-sync --apply --retire lost
}

@test "sync: it works on tables that have only the columns it needs" {
	for dump in "$FIXTURES"/chats/webui-*.sql; do
		rm -f webui.db
		sql -cmd 'PRAGMA synchronous = OFF' <"$dump"
		sql "ALTER TABLE user DROP COLUMN created_at; INSERT INTO model (id) VALUES ('bare')"
		serves coder-9b new
		before=$(rows)
		run -0 llamavet-sync --json --apply --grant everyone --replace retired-14b=new
		json '[.done[].action] | join(" ")' "add repoint retire retire"
		run -0 llamavet-sync --apply --prune
		run -0 llamavet-sync --undo
		run -0 llamavet-sync --undo
		[ "$(rows)" = "$before" ]
	done
	sql 'DROP TABLE alembic_version'
	run -3 llamavet-sync --apply
	has "no schema revision"
}

@test "sync: beside another connection a row needs proof" {
	connections "\"https://api.openai.com/v1\", \"$SWAP_IN_DOCKER\"" '{}'
	row gpt-4o
	run -0 llamavet-sync --json --prune
	json '[.left[] | .id + " " + .reason]' '["old orphan"]'
	run -1 llamavet-sync --json --retire old
	plan_is "retire old"
	run -3 llamavet-sync --retire gpt-4o
	has "belongs to another connection"

	serves a
	run -1 llamavet-sync --json
	plan_is "retire b"
	has "an earlier sync saw it there"
}

@test "sync: as the only connection it still leaves Ollama's, hosted and piped models" {
	for id in llama3:latest gpt-4o claude-sonnet-4 openai/gpt-5 deepseek-chat flow flow.step arena-model; do
		row "$id"
	done
	sql "INSERT INTO function (id, type) VALUES ('flow', 'pipe')"
	run -1 llamavet-sync --json --prune
	plan_is "delete old"

	setting ollama.enable true
	run -0 llamavet-sync --json --prune
}

@test "sync: a prefix is proof, and may be left off what is typed" {
	connections "\"http://other:8000/v1\", \"$LLAMAVET_SWAP_URL/v1\"" '{"1": {"prefix_id": "gpu"}}'
	row gpu.a
	row gpu.old
	row preset gpu.old
	run -1 llamavet-sync --json --grant like:a --replace gpu.old=gpu.a
	plan_is "add gpu.b, repoint preset, retire gpu.old"
	json '.plan[0].detail' "for everyone"
	sql "DELETE FROM model WHERE id IN ('a', 'old')"
	run -1 llamavet-sync --json --replace old=a
	plan_is "add gpu.b, repoint preset, retire gpu.old"
}

@test "sync: ids that another connection has too are not touched" {
	connections "\"https://api.openai.com/v1\", \"$SWAP_IN_DOCKER\"" '{}'
	serves a b old gpt-4o
	run -0 llamavet-sync --json --apply --grant everyone
	json '[.done, .hidden[].reason]' '[[],"shared-id"]'
	serves a b old qwen-claude-distill
	run -1 llamavet-sync --json
	plan_is "add qwen-claude-distill"
}

@test "sync: in doubt it asks for --connection" {
	connections '"http://gpu-a:8080/v1", "http://user:hunter22@gpu-b:8080/v1"' '{}'
	run -3 llamavet-sync
	has "--connection N"
	has "connection 1 (http://"
	lacks hunter22
	run -0 llamavet-sync --json --connection 1
	lacks hunter22
	run -1 grep -r hunter22 "$XDG_STATE_HOME"
	run -0 llamavet-sync --connection gpu-a:8080
	run -3 llamavet-sync --connection 2

	connections '"https://api.openai.com/v1"' '{}'
	run -3 llamavet-sync
}

@test "sync: a connection with nothing in common is a guess, which retires nothing" {
	serves x y
	run -1 llamavet-sync --json
	plan_is "add x, add y"
	run -3 llamavet-sync --apply
	has "add --connection 0"
	run -1 llamavet-sync --json --connection 0
	plan_is "add x, add y, retire a, retire b, retire old"
}

@test "sync: the connection's list of ids is never emptied or widened unasked" {
	config '  a: {cmd: x, proxy: "http://x"}'
	connections "\"$LLAMAVET_SWAP_URL/v1\"" '{"0": {"model_ids": ["old"], "tags": [1]}}'
	run -0 llamavet-sync --json --apply
	json '[.hidden[] | .id + " " + .reason]' '["a id-list","b id-list"]'
	setting_is openai.api_configs '{"0":{"model_ids":["old"],"tags":[1]}}'
	run -0 llamavet-sync --apply --share a
	setting_is openai.api_configs '{"0":{"model_ids":["a"],"tags":[1]}}'
}

@test "sync: a connection that is off, a hidden row and a cached list are named" {
	serves a b old new
	sql "UPDATE model SET meta = '{\"hidden\": true}' WHERE id = 'a'"
	setting models.base_models_cache true
	run -1 llamavet-sync
	has "cache of models"
	run -0 llamavet-sync --apply --grant everyone
	has "hidden: a"
	has "Restart Open WebUI: it caches"
	connections "\"$SWAP_IN_DOCKER\"" '{"0": {"enable": false}}'
	run -1 llamavet-sync --json
	json '.findings[].cause' models-unreachable
	json '[.hidden[].reason] | unique' '["connection-off"]'
}

@test "sync: an empty, broken or absent llama-swap retires nothing" {
	before=$(sql .dump)
	for body in '{"data": []}' '{}' '<html>'; do
		echo "$body" >models.json
		run -3 llamavet-sync --apply --prune
	done
	run -3 --separate-stderr llamavet-sync --json --apply --swap-url "$(closed_url)"
	json .status unknown
	[ "$(sql .dump)" = "$before" ]
}

@test "sync: a wish that cannot be met stops everything" {
	serves a b new
	before=$(sql .dump)
	for case in "--grant group:nobody|it has Staff" "--grant like:x|no row" "--grant all|is not" \
		"--retire a|still served" "--retire typo|nowhere" "--replace old|OLD=NEW" \
		"--replace old=typo|no model" "--replace a=b --replace b=a|overlaps" \
		"--share old|no model" "--config missing.yaml|missing.yaml" "extra|unexpected"; do
		read -ra words <<<"${case%|*}"
		run -3 llamavet-sync --apply "${words[@]}"
		has "${case#*|}"
	done
	[ "$(sql .dump)" = "$before" ]
}

@test "sync: an unknown schema is read but not written" {
	sql "ALTER TABLE model ADD COLUMN tenant TEXT"
	run -1 llamavet-sync
	run -3 llamavet-sync --apply
	has "the column model.tenant"
	sql "UPDATE alembic_version SET version_num = 'ffff'"
	run -3 llamavet-sync --apply
	has "the schema revision ffff"
	column_is old is_active 1
}

@test "sync: a write that fails takes the earlier ones with it" {
	serves a b new
	sql "CREATE TRIGGER t BEFORE UPDATE ON model WHEN NOT new.is_active
		BEGIN SELECT raise(FAIL, 'disk on fire'); END"
	before=$(sql .dump)
	run -3 llamavet-sync --apply
	has "disk on fire"
	has "nothing was changed"
	[ "$(sql .dump)" = "$before" ]
}

@test "sync: without an undo file there is no apply" {
	touch file
	run -3 llamavet-sync --apply --state-dir file/state
	has "for the undo file"
	column_is old is_active 1
	run -1 llamavet-sync --state-dir file/state
	has "retire old"
	has "Not remembered"
	serves a b old
	run -0 llamavet-sync --json --state-dir file/state
	json '.ledger_error | test("file/state")' true
}

@test "sync: undo leaves what was edited since, and goes back one apply at a time" {
	serves a b old new
	run -0 llamavet-sync --apply
	serves a b new
	run -0 llamavet-sync --apply
	sql "UPDATE model SET params = '{\"system\": \"Hours of work\"}' WHERE id = 'new'"
	run -0 llamavet-sync --undo
	column_is old is_active 1
	run -1 llamavet-sync --json --undo
	json '.findings[] | [.cause, .model]' '["undo-conflict","new"]'
	column_is new 'count(*)' 1
}

@test "sync: an undo file can be named, as an editor saved it, and a bad one is refused" {
	run -0 llamavet-sync --json --apply --prune
	file=$(jq -r .undo_file <<<"$output")
	for filter in '.version = 2' '.changes[0].id = "a"' '.format = 1'; do
		jq "$filter" "$file" >bad.json
		run -3 llamavet-sync --undo bad.json
	done
	truncate -s 257M huge.json
	run -3 capped llamavet-sync --undo huge.json
	has "256"
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' "$file"; } >"my undo é.json"
	run -0 llamavet-sync --undo "my undo é.json"
	column_is old is_active 1
}

@test "sync: a damaged ledger is started anew, and a newer one is left alone" {
	run -1 llamavet-sync
	ledger=$XDG_STATE_HOME/llamavet/sync/ledger.json
	echo '{"vers' >"$ledger"
	run -1 llamavet-sync
	[ "$(jq -c '.models | keys' "$ledger")" = '["a","b"]' ]
	echo '{"version": 2}' >"$ledger"
	run -3 llamavet-sync --apply
	has newer
	[ "$(cat "$ledger")" = '{"version": 2}' ]
}

@test "sync: ids stay text in the database and on the terminal" {
	serves a b old "x'); DROP TABLE model; --" $'\e[2Jy'
	run -0 llamavet-sync --apply
	lacks $'\e'
	[ "$(sql 'SELECT count(*) FROM model')" = 5 ]
}

@test "sync: a long id stays whole and the plan stays within the screen" {
	long=unsloth/Qwen3-Coder-30B-A3B-Instruct-1M-GGUF:UD-Q4_K_XL-long
	serves a b "$long"
	run -1 llamavet-sync
	has "add $long for admins only retire old gone"
	[ "$(grep -v webui.db <<<"$output" | wc -L)" -le 80 ]
}

@test "sync: a database that uses a write-ahead log is left without one" {
	sql 'PRAGMA journal_mode = WAL'
	run -0 llamavet-sync --apply
	[ "$(echo webui.db*)" = webui.db ]
	column_is old is_active 0
}

# api ROWS ROUTE...: an Open WebUI with those rows, in place of the database.
api() {
	echo "$1" >rows.json
	shift
	jq -n --arg url "$LLAMAVET_SWAP_URL/v1" \
		'{OPENAI_API_BASE_URLS: [$url], OPENAI_API_KEYS: ["planted-key-123"]}' >openai.json
	LLAMAVET_WEBUI_URL=$(mock_start webui "$@" "GET /api/v1/models/all file=$PWD/rows.json" \
		"GET /openai/config file=$PWD/openai.json")
	export LLAMAVET_WEBUI_URL LLAMAVET_WEBUI_TOKEN=planted-token-123
}

@test "sync: through the API a number is never rounded" {
	api '[{"id": "a", "name": "a", "params": {"seed": 9007199254740993}, "access_grants": []}]'
	serves '{"id": "a", "name": "A"}' b
	run -3 llamavet-sync --apply
	has "more than 15 digits"
	[ "$(mock_requests webui | jq -r .method | sort -u)" = GET ]
}

@test "sync: a write that Open WebUI drops is an error, and no key is shown or saved" {
	api '[]' "POST /api/v1/models/create* times=1 body=null" \
		"POST /api/v1/models/create* status=500 'body=no planted-key-123 planted-token-123'"
	run -3 llamavet-sync --apply
	has "add a: Open WebUI did not store it"
	has --undo
	run -3 llamavet-sync --apply
	has "HTTP 500"
	lacks planted
	run -1 grep -r planted "$XDG_STATE_HOME"
}

@test "sync: an Open WebUI that gets nothing from llama-swap says so" {
	api '[]' "GET /api/models/base 'body={\"data\": []}'"
	serves a "b c"
	run -1 llamavet-sync --json
	plan_is "add a"
	json '[.hidden[].reason] | unique' '["unreachable"]'
}

@test "sync: a stale cache is found and refreshed although its setting cannot be read" {
	api '[{"id": "a"}, {"id": "b"}]' "GET /api/models/base file=$PWD/models.json" \
		"GET /api/models times=2 'body={\"data\": [{\"id\": \"a\"}]}'" \
		"GET /api/models* file=$PWD/models.json"
	run -1 llamavet-sync --json
	json '.hidden[] | [.id, .reason]' '["b","cache"]'
	run -0 llamavet-sync --apply
	mock_requests webui | grep -q 'refresh=true'
}

@test "sync: a connection that serves more than llama-swap does is not taken for it" {
	api '[{"id": "a"}, {"id": "theirs"}]' "GET /api/models/base file=$PWD/found.json"
	echo '{"data": [{"id": "a", "urlIdx": 0}, {"id": "theirs", "urlIdx": 0}]}' >found.json
	echo '{"OPENAI_API_BASE_URLS": ["http://other-box:8080/v1"]}' >openai.json
	run -3 llamavet-sync --apply
	has "add --connection 0"
}
