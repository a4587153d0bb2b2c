# Tests, linters, fuzzers and benchmarks.

UNIT := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*.c))
FUZZ ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 600
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
JOBS := $(shell nproc)
PARALLEL = $(if $(findstring -j,$(MAKEFLAGS)),,-j$(JOBS))

C_FILES := $(wildcard common/*/*.[ch] tools/*.c build-aux/*.c tests/*/*.[ch])
SHELL_FILES = completions/bash $(wildcard tests/*/*.bats tests/*/*.bash) \
	$(shell grep -rlsE '^\#!/(usr/)?bin/(env )?(ba)?sh' .ci build-aux contrib demo tests)
RUFF = env PATH="$(BUILD)/venv/bin:$$PATH" ruff
FILES ?= $(filter %.c,$(C_FILES))

.PHONY: test test-programs test-plain test-sanitized test-stack lint tidy format fuzz bench

test: | $(AFTER_SETUP) ## run the unit and command tests, plain and under ASan and UBSan
	@$(MAKE) test-plain
	@$(MAKE) test-sanitized

test-programs: $(PROGRAMS) $(UNIT) $(BUILD)/causes-doc

test-plain:
	@$(MAKE) $(PARALLEL) test-programs
	@tests/run $(BUILD) $(ONLY)

test-sanitized:
	@$(MAKE) test-plain BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)'

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK)$(LINK) $(shell $(PKG_CONFIG) --libs cmocka)

test-stack: all ## test against a real Open WebUI, llama-swap and llama-server
	LLAMAVET_BIN=$(abspath $(BUILD)/bin) tests/stack/run

lint: | $(AFTER_SETUP) ## run the linters, and both compilers with warnings as errors
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck -x $(SHELL_FILES)
	build-aux/check-layers
	$(RUFF) check . && $(RUFF) format --check .
	$(MAKE) $(PARALLEL) all WERROR=1 CC=gcc BUILD=$(BUILD)/gcc
	$(MAKE) $(PARALLEL) all WERROR=1 CC=clang BUILD=$(BUILD)/clang
	$(MAKE) tidy

tidy: $(BUILD)/gen/sql.h
	@printf '%s\n' $(FILES) | \
		xargs -P $(JOBS) -I FILE clang-tidy --quiet FILE -- -std=gnu11 \
		$(ALL_CPPFLAGS) -fno-caret-diagnostics

format: ## format the C and Python files that differ from main
	@{ git diff --name-only --diff-filter=d main...; git diff --name-only --diff-filter=d HEAD; \
		git ls-files -o --exclude-standard; } | sort -u >$(BUILD)/changed
	@grep '\.[ch]$$' $(BUILD)/changed | xargs -r clang-format -i
	@grep '\.py$$' $(BUILD)/changed | xargs -r $(RUFF) format -q

# Seeds are the files in tests/fuzz/NAME.seeds/; what the fuzzer adds stays in the build folder.
fuzz: | $(AFTER_SETUP) ## run each fuzzer (or FUZZ=NAME) for FUZZ_SECONDS, ten minutes by default
	@$(MAKE) $(FUZZ:%=fuzz-%) BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link'

fuzz-%: $(BUILD)/fuzzers/%
	@mkdir -p $(BUILD)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$(BUILD)/$*- $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) \
		$(BUILD)/corpus/$* $(wildcard tests/fuzz/$*.seeds)

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK)$(LINK) -fsanitize=fuzzer

bench: all ## time each program beside its peers (ONLY=NAME picks some)
	python3 tests/bench/run.py $(BUILD) $(ONLY)
