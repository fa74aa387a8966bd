# `make cross-arm64` builds for arm64 on x86-64, into build/arm64, against Debian's packages.
# `make test-arm64 K=signal` builds so, and tests under emulation. Both install what they need.
ARM64_BUILD := $(BUILD)/arm64
ARM64_GOALS := all
ARM64_ROOT := $$(cd tests && python3 -m vm.arm64_root)
ARM64_BOOT := tests/vm/boot --cpus 1 --timeout 7200
ARM64_SUITE = tests/vm/arm64-suite $(ARM64_BUILD) '$(K)'

.PHONY: cross-arm64 test-arm64
cross-arm64:
	tests/setup arm64
	root=$(ARM64_ROOT) && \
		PKG_CONFIG_SYSROOT_DIR=$$root \
		PKG_CONFIG_LIBDIR=$$root/usr/lib/aarch64-linux-gnu/pkgconfig:$$root/usr/share/pkgconfig \
		$(MAKE) BUILD=$(ARM64_BUILD) SYSROOT=$$root AR=aarch64-linux-gnu-ar \
		CC="aarch64-linux-gnu-gcc --sysroot=$$root" $(ARM64_GOALS)

test-arm64: ARM64_GOALS += $(addprefix $(ARM64_BUILD)/plain/test_,\
	binary_rules binary_names capture confine)
test-arm64: cross-arm64
	qemu-aarch64 -L $(ARM64_ROOT) $(ARM64_BUILD)/plain/test_binary_rules
	qemu-aarch64 -L $(ARM64_ROOT) $(ARM64_BUILD)/plain/test_capture
	$(ARM64_BOOT) --flavour cloud-arm64 6.1 $(ARM64_SUITE) core
	$(ARM64_BOOT) --flavour arm64-16k --pointer-authentication 6.12 $(ARM64_SUITE) variant

# A unit test without sanitizers, which are slow under emulation, on the product's own objects.
$(BUILD)/plain/test_%: tests/unit/test_%.c tests/unit/unit.c $(BUILD)/libflamed.a \
		$(wildcard tests/unit/*.h)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -O1 -g -o $@ $(filter-out %.h,$^) $(LIBS) $(shell pkg-config --libs check)
