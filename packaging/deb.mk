# `make deb` packs what `make` has built into $(BUILD)/flamed_VERSION_ARCHITECTURE.deb.
DEB_STAGE := $(BUILD)/deb
DEB_MAINTAINER = $(shell sed -n 's/^Maintainer: //p' packaging/debian/control)
SOURCE_DATE_EPOCH ?= $(or $(shell git log -1 --format=%ct 2>/dev/null),$(shell date +%s))

.PHONY: deb
deb: override BINDIR := /usr/bin
deb: all man
	rm -rf $(DEB_STAGE)
	mkdir -p $(DEB_STAGE)
	cp -R packaging/debian $(DEB_STAGE)/
	$(call INSTALL_UNITS,$(DEB_STAGE)/debian,flamed.)
	cp packaging/systemd/flamed.sysusers $(DEB_STAGE)/debian/
	cat LICENSE packaging/debian/copyright.extra > $(DEB_STAGE)/debian/copyright
	printf 'flamed (%s) unstable; urgency=medium\n\n  * %s\n\n -- %s  %s\n' $(VERSION) \
		'Version $(VERSION).' '$(DEB_MAINTAINER)' "$$(date -uRd @$(SOURCE_DATE_EPOCH))" \
		> $(DEB_STAGE)/debian/changelog
	cd $(DEB_STAGE) && MAKEFLAGS= TOP="$(CURDIR)" BUILD="$(BUILD)" \
		dpkg-buildpackage --build=binary --no-sign --no-pre-clean --no-check-builddeps
