INSERT INTO result (
	time, model, machine, build, flags, prompt, prompt_spread, generation, generation_spread,
	sag, load_time, vram, vram_predicted, gpu_bytes, host_bytes, gpu_bandwidth, gpu_layers,
	shared_layers, runner_up)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
