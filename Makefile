# llamavet. `make help` lists the targets.

VERSION := 0.1.0

PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

# Linked with --as-needed, so each program keeps only the libraries that it calls.
LINKED := sqlite3 libcjson yaml-0.1 smartcols libpcre2-8
# Loaded at first use; see common/base/dynlib.h.
LOADED := libcrypto libcurl libpq libsystemd

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wwrite-strings -Wundef -Wvla -Wpointer-arith -Wimplicit-fallthrough -Wfloat-conversion \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)

# Evaluated at first use, so that `make setup all` asks after the packages are installed.
once = $(eval $1 := $2)$($1)
LIB_CFLAGS = $(call once,LIB_CFLAGS,$(patsubst -I%,-isystem %, \
	$(shell $(PKG_CONFIG) --cflags $(LINKED) $(LOADED))))
LIB_LIBS = $(call once,LIB_LIBS,$(shell $(PKG_CONFIG) --libs $(LINKED)))

ALL_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DVERSION='"$(VERSION)"' \
	-Icommon -I$(BUILD)/gen $(LIB_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread -ffunction-sections -fdata-sections $(WARNINGS) $(CFLAGS)
LINK = $(CC) $(ALL_CFLAGS) -Wl,--as-needed,--gc-sections $(LDFLAGS) -o $@ $^ $(LIB_LIBS) -lm -ldl

SQL := $(sort $(wildcard sql/*/*.sql))
SOURCES := $(sort $(wildcard common/*/*.c))
TOOLS := $(filter-out llamavet,$(basename $(notdir $(wildcard tools/*.c))))
PROGRAMS := $(BUILD)/bin/llamavet $(TOOLS:%=$(BUILD)/bin/llamavet-%)
LIBRARY := $(BUILD)/libllamavet.a

# `make setup test` installs first, also under -j.
AFTER_SETUP := $(filter setup,$(MAKECMDGOALS))

.PHONY: all clean demo help setup FORCE
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --no-print-directory

all: $(PROGRAMS) ## build the programs into build/bin

$(BUILD)/bin/llamavet: $(BUILD)/obj/tools/llamavet.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK)$(LINK)

$(BUILD)/bin/llamavet-%: $(BUILD)/obj/tools/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK)$(LINK)

$(LIBRARY): $(SOURCES:%.c=$(BUILD)/obj/%.o) $(BUILD)/gen/sql.o $(BUILD)/gen/sources
	$(call say,AR)rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/obj/%.o: %.c | $(BUILD)/gen/sql.h
	@mkdir -p $(@D)
	$(call say,CC)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/gen/sql.o: $(BUILD)/gen/sql.c $(BUILD)/gen/sql.h
	$(call say,CC)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

$(BUILD)/gen/sql.h $(BUILD)/gen/sql.c: $(BUILD)/gen/sql.%: $(SQL) $(BUILD)/gen/queries
	$(call say,GEN)build-aux/embed-sql $* $(SQL) >$@

# Lists that are rewritten only when they change, so that a removed file is noticed.
$(BUILD)/gen/queries: LIST = $(SQL)
$(BUILD)/gen/sources: LIST = $(SOURCES)
$(BUILD)/gen/queries $(BUILD)/gen/sources: FORCE | $(AFTER_SETUP)
	@mkdir -p $(@D)
	@echo $(LIST) | cmp -s - $@ || echo $(LIST) >$@

demo: all ## triage the bundled incidents; needs no GPU, server or model
	@demo/run $(BUILD)

setup: ## install the Debian or Ubuntu packages that the other goals need
	@build-aux/setup $(BUILD) $(or $(filter-out setup,$(MAKECMDGOALS)),all)

clean: ## remove everything built
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
		awk -F: '{ printf "make %-12s %s\n", $$1, $$2 }'

# One short line for each step; V=1 shows the commands.
say = $(if $(V),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo '  $1 $@';))

include build-aux/check.mk build-aux/install.mk
-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)
