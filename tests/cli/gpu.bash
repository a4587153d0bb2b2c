# shellcheck shell=bash
# fake_gpu LINE...: from here on the programs find an NVIDIA driver with these cards and processes.
# The lines are those of tests/fixtures/gpu/nvml.c: "gpu 11643 NVIDIA GeForce GTX 1080 Ti",
# "process $$ 6000".
fake_gpu() {
	local dir=$BATS_FILE_TMPDIR/nvml
	if [[ ! -d $dir ]]; then
		mkdir "$dir"
		cc -shared -fPIC -o "$dir/libnvidia-ml.so.1" "$FIXTURES/gpu/nvml.c"
	fi
	export LLAMAVET_GPU_ROOT=$dir FAKE_NVML=$BATS_TEST_TMPDIR/nvml.txt
	printf '%s\n' "$@" >"$FAKE_NVML"
}
