#!/usr/bin/env bats
# A key is planted wherever one can be. None has a key's usual shape, and none may be printed.

load common
load mock

teardown() {
	mock_stop
}

plant_in_config() {
	cat >config.yaml <<-'END'
		apiKeys: [planted0apikeys, "${env.FROM_ENV}"]
		macros:
		  key: planted0macro
		peers:
		  far: {proxy: "http://me:planted0peerurl@127.0.0.1:9", apiKey: planted0peer, models: [far]}
		models:
		  coder-9b:
		    aliases: [coder]
		    env: [LLAMA_API_KEY=planted0entryenv, HF_TOKEN=planted0entryhf]
		    cmd: |
		      /bin/llama-server --port ${PORT} -m models/qwen3.5-9b-q6_k.gguf
		      -c 131072 -ngl 99 --api-key planted0flag,${key} -hft "planted0hft"
		  boxed:
		    cmd: docker run -e OPENAI_API_KEY=planted0docker -p ${PORT}:80 image --api-key=planted0equals
	END
}

plant_in_webui() {
	sqlite3 webui.db "INSERT INTO config (key, value) VALUES ('openai.api_keys', '[\"planted0webui\"]');
		UPDATE config SET value = '[\"http://me:planted0weburl@127.0.0.1:9/v1\"]'
		WHERE key = 'openai.api_base_urls';
		UPDATE chat SET chat = replace(chat, 'prematurely', 'prematurely for planted0webui');
		UPDATE chat_message SET error = replace(error, 'prematurely', 'prematurely for planted0webui')"
}

@test "no program prints a planted key" {
	DEMO_DIR=$BATS_TEST_TMPDIR "$ROOT/demo/run" "$BIN/.." load >/dev/null
	cd "$BATS_TEST_TMPDIR/load"
	plant_in_config
	plant_in_webui
	sed -i "s|upstream command exited prematurely|failed to start command 'llama-server \
--api-key planted0log': no such file or directory|" journal.txt

	# A server that echoes the keys that it is sent.
	echo '{"error": {"message": "bad key planted0swapkey planted0token planted0hf"}}' >echo.json
	echo '{"running": [{"model": "coder-9b", "state": "ready", "cmd": "x --api-key planted0live"}]}' >running.json
	echo '{"data": [{"id": "coder-9b"}]}' >models.json
	url=$(mock_start all 'GET /running file=running.json' 'GET /v1/models file=models.json' \
		'* * status=403 file=echo.json')
	with_password=${url/:\/\//://me:planted0url@}
	echo planted0keyfile >key
	export FROM_ENV=planted0fromenv LLAMAVET_SWAP_KEY=planted0swapkey HF_TOKEN=planted0hf \
		HF_ENDPOINT=$with_password LLAMAVET_WEBUI_TOKEN=planted0token LLAMAVET_SWAP_URL=$with_password \
		LLAMAVET_DB=webui.db LLAMAVET_CONFIG=config.yaml LLAMAVET_GPU=1080Ti LLAMAVET_SERVER=/bin/false
	model=$(echo models/*.gguf)

	while read -ra words; do
		for form in "" --json; do
			[[ $form && ${words[*]} == *--markdown* ]] && continue
			run llamavet "${words[0]}" $form "${words[@]:1}" </dev/null
			echo "llamavet ${words[*]} $form"
			((status <= 3))
			[[ $output && $output != *"see --help"* ]]
			lacks planted0
		done
	done <<-END
		triage --sources --webui-url $with_password
		triage --log journal.txt load
		triage --log journal.txt --replay --markdown load
		triage --log llama-server.log --replay load
		chat load
		chat --failed
		chat --request load
		chat --webui-url $with_password load
		chat --db postgresql://me:planted0pg@127.0.0.1:9/webui load
		journal journal.txt
		replay --hops --webui-url $with_password load
		replay --curl --swap-key-file key load
		replay --save /dev/stdout load
		vram
		vram coder-9b
		vram -- -m $model -c 131072 -ngl 99 --api-key planted0args
		check --log journal.txt --probe coder-9b --prometheus metrics --notify $url/planted0hook
		sync
		sync --webui-url $with_password
		fetch org/repo
		fetch $url/model.gguf?token=planted0query
		bench coder-9b
		bench --force $model -- --api-key planted0args
	END
	run -1 grep -r planted0 metrics "$XDG_STATE_HOME"
}
