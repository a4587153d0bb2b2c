-- Speeds are in tokens a second, times in microseconds and sizes in bytes; 0 means unknown.
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS result (
	id INTEGER PRIMARY KEY,
	time INTEGER NOT NULL,
	model TEXT NOT NULL,
	machine TEXT NOT NULL,
	build TEXT NOT NULL,
	flags TEXT NOT NULL,
	prompt REAL NOT NULL,
	prompt_spread REAL NOT NULL,
	generation REAL NOT NULL,
	generation_spread REAL NOT NULL,
	sag REAL NOT NULL,
	load_time INTEGER NOT NULL,
	vram INTEGER NOT NULL,
	vram_predicted INTEGER NOT NULL,
	gpu_bytes INTEGER NOT NULL,
	host_bytes INTEGER NOT NULL,
	gpu_bandwidth REAL NOT NULL,
	gpu_layers INTEGER NOT NULL,
	shared_layers INTEGER NOT NULL,
	runner_up INTEGER NOT NULL
);
PRAGMA user_version = 1;
COMMIT;
