# `make install` writes under $(DESTDIR)$(PREFIX) and nowhere else.
BINDIR ?= $(PREFIX)/bin
# flamed looks for flamed-net here, from its own folder.
LIBEXECDIR = $(dir $(BINDIR:/=))libexec/flamed
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/flamed
ZSHDIR ?= $(DATADIR)/zsh/site-functions
UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d

MAN_PAGES := $(patsubst packaging/%.scd,$(BUILD)/%,$(wildcard packaging/man/*.scd))
UNITS := flamed.service flamed-push.service flamed-serve.service
# $(call INSTALL_UNITS,DIRECTORY,PREFIX): all but flamed.service get the prefix.
INSTALL_UNITS = set -e; for unit in $(UNITS); do \
	sed 's|@BINDIR@|$(BINDIR)|' packaging/systemd/$$unit.in | \
	install -Dm644 /dev/stdin "$(1)/$$(echo $$unit | sed 's/^flamed-/$(2)&/')"; done

.PHONY: man install install-program install-service uninstall
man: $(MAN_PAGES)

$(BUILD)/man/%: packaging/man/%.scd
	@mkdir -p $(@D)
	scdoc < $< > $@

install: install-program install-service

install-program: all man
	install -Dm755 $(BUILD)/flamed "$(DESTDIR)$(BINDIR)/flamed"
	install -Dm755 $(BUILD)/flamed-net "$(DESTDIR)$(LIBEXECDIR)/flamed-net"
	install -Dm644 include/flamed/signpost.h "$(DESTDIR)$(INCLUDEDIR)/flamed/signpost.h"
	install -Dm644 $(BUILD)/man/flamed.1 "$(DESTDIR)$(MANDIR)/man1/flamed.1"
	install -Dm644 $(BUILD)/man/flamed.conf.5 "$(DESTDIR)$(MANDIR)/man5/flamed.conf.5"
	install -Dm644 packaging/completion/flamed.bash \
		"$(DESTDIR)$(DATADIR)/bash-completion/completions/flamed"
	install -Dm644 packaging/completion/flamed.zsh "$(DESTDIR)$(ZSHDIR)/_flamed"
	install -Dm644 -t "$(DESTDIR)$(DOCDIR)/examples" $(wildcard packaging/*.conf)
	install -Dm644 -t "$(DESTDIR)$(DOCDIR)/docs" $(wildcard docs/*.*)
	install -m644 $(wildcard README.md) LICENSE "$(DESTDIR)$(DOCDIR)"

install-service:
	$(call INSTALL_UNITS,$(DESTDIR)$(UNITDIR))
	install -Dm644 packaging/systemd/flamed.sysusers "$(DESTDIR)$(SYSUSERSDIR)/flamed.conf"

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/flamed" "$(DESTDIR)$(MANDIR)/man1/flamed.1" \
		"$(DESTDIR)$(MANDIR)/man5/flamed.conf.5" "$(DESTDIR)$(ZSHDIR)/_flamed" \
		"$(DESTDIR)$(DATADIR)/bash-completion/completions/flamed" \
		$(UNITS:%="$(DESTDIR)$(UNITDIR)/%") "$(DESTDIR)$(SYSUSERSDIR)/flamed.conf"
	rm -rf "$(DESTDIR)$(DOCDIR)" "$(DESTDIR)$(LIBEXECDIR)" "$(DESTDIR)$(INCLUDEDIR)/flamed"
