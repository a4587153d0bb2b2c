# Installing and packaging.

BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
DOCDIR ?= $(DATADIR)/doc/llamavet
UNITDIR ?= $(PREFIX)/lib/systemd/system

MAN := $(patsubst docs/man/%.scd,$(BUILD)/man/%,$(wildcard docs/man/*.scd))
UNITS := $(wildcard contrib/*.service contrib/*.timer)
EXAMPLES := $(filter-out $(UNITS),$(wildcard contrib/*))

.PHONY: causes man install uninstall deb

man: $(MAN)

$(BUILD)/man/%: docs/man/%.scd | $(AFTER_SETUP)
	@mkdir -p $(@D)
	$(call say,SCDOC)scdoc <$< >$@

causes: $(BUILD)/causes-doc ## rewrite docs/causes.md from the table of causes
	$< >docs/causes.md

$(BUILD)/causes-doc: $(BUILD)/obj/build-aux/causes-doc.o $(LIBRARY)
	$(call say,LINK)$(LINK)

install: all man ## install under DESTDIR and PREFIX, by default /usr/local
	install -Dm755 -t '$(DESTDIR)$(BINDIR)' $(PROGRAMS)
	install -Dm644 -t '$(DESTDIR)$(DATADIR)/man/man1' $(filter %.1,$(MAN))
	install -Dm644 -t '$(DESTDIR)$(DATADIR)/man/man5' $(filter %.5,$(MAN))
	install -Dm644 -t '$(DESTDIR)$(DOCDIR)' README.md
	install -Dm644 -t '$(DESTDIR)$(DOCDIR)/docs' docs/*.md
	install -Dm644 -t '$(DESTDIR)$(DOCDIR)/examples' $(EXAMPLES)
	install -Dm644 -t '$(DESTDIR)$(UNITDIR)' $(UNITS)
	install -Dm644 completions/bash '$(DESTDIR)$(DATADIR)/bash-completion/completions/llamavet'
	for tool in $(TOOLS); do \
		ln -sf llamavet '$(DESTDIR)$(DATADIR)/bash-completion/completions/llamavet-'$$tool; \
	done
	install -Dm644 completions/zsh '$(DESTDIR)$(DATADIR)/zsh/$(or $(ZSHDIR),site-functions)/_llamavet'
	install -Dm644 completions/fish '$(DESTDIR)$(DATADIR)/fish/vendor_completions.d/llamavet.fish'

uninstall: ## remove what install put there
	rm -f $(foreach file,$(notdir $(PROGRAMS)),'$(DESTDIR)$(BINDIR)/$(file)' \
		'$(DESTDIR)$(DATADIR)/bash-completion/completions/$(file)')
	rm -f $(foreach file,$(notdir $(MAN)), \
		'$(DESTDIR)$(DATADIR)/man/man$(subst .,,$(suffix $(file)))/$(file)')
	rm -f $(foreach file,$(notdir $(UNITS)),'$(DESTDIR)$(UNITDIR)/$(file)')
	rm -f '$(DESTDIR)$(DATADIR)/zsh/site-functions/_llamavet' \
		'$(DESTDIR)$(DATADIR)/fish/vendor_completions.d/llamavet.fish'
	rm -rf '$(DESTDIR)$(DOCDIR)'

# From a copy, because dpkg-buildpackage cleans the tree and writes beside it.
deb: | $(AFTER_SETUP) ## build a Debian package in build/deb, and check it with lintian
	rm -rf $(BUILD)/deb && mkdir -p $(BUILD)/deb/source
	cp -a Makefile *.md build-aux common completions contrib debian docs sql tools \
		$(BUILD)/deb/source
	cd $(BUILD)/deb/source && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	lintian --fail-on error $(BUILD)/deb/llamavet_*.changes
