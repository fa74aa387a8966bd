# `make cross-arm64` builds for arm64 on x86-64, into build/arm64, against Debian's packages.
# `make test-arm64 K=signal` installs what it needs, builds, and tests under emulation.
ARM64_BUILD := $(BUILD)/arm64
ARM64_GOALS ?= all

.PHONY: cross-arm64 test-arm64
cross-arm64:
	tests/setup arm64
	root=$$(cd tests && python3 -m vm.arm64_root) && \
		PKG_CONFIG_SYSROOT_DIR=$$root \
		PKG_CONFIG_LIBDIR=$$root/usr/lib/aarch64-linux-gnu/pkgconfig:$$root/usr/share/pkgconfig \
		$(MAKE) BUILD=$(ARM64_BUILD) SYSROOT=$$root AR=aarch64-linux-gnu-ar \
		CC="aarch64-linux-gnu-gcc --sysroot=$$root" $(ARM64_GOALS)

# Without sanitizers, which are slow under emulation, and from the objects of the product itself.
$(BUILD)/plain/test_%: tests/unit/test_%.c tests/unit/unit.c $(BUILD)/libflamed.a \
		$(wildcard tests/unit/*.h)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -O1 -g -o $@ $(filter-out %.h,$^) $(LIBS) $(shell pkg-config --libs check)
