VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CLANG ?= clang
# Ubuntu's /usr/sbin/bpftool is a wrapper that wants the running kernel's tools.
BPFTOOL ?= $(firstword $(wildcard /usr/lib/linux-tools/*/bpftool) \
	$(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool) bpftool)
ARCH ?= $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

PACKAGES := libbpf libelf libdw zlib liblzma libzstd libsystemd libseccomp jansson ncursesw
# For flamed-net alone, which is built from daemon/net/.
NET_PACKAGES := libcurl libmicrohttpd
CFLAGS ?= -O2 -g
# `make WERROR=1` turns warnings into errors, as the tests do.
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
FLAGS := -std=gnu11 -D_GNU_SOURCE -DFLAMED_VERSION='"$(VERSION)"' -Idaemon -Iinclude \
	-isystem $(BUILD)/generated $(WARNINGS) \
	$(filter-out -D_%,$(shell pkg-config --cflags $(PACKAGES) $(NET_PACKAGES)))
HARDENING := -fstack-protector-strong -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fPIE
LIBS_x86_64 := -lZydis
LIBS := -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -liberty $(LIBS_$(ARCH)) -lm -pthread
NET_LIBS := $(shell pkg-config --libs $(NET_PACKAGES))
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -std=gnu11 -Iinclude -DBPF_ARCH_$(ARCH) \
	-idirafter $(SYSROOT)/usr/include/$(shell $(CC) -print-multiarch) -Wall $(if $(WERROR),-Werror)

# A file named arch_NAME.c is built for that architecture alone.
ALL_SOURCES := $(filter-out daemon/net/%,$(wildcard daemon/*/*.c))
SOURCES := $(filter-out $(wildcard daemon/*/arch_*.c),$(ALL_SOURCES)) \
	$(wildcard daemon/*/arch_$(ARCH).c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
NET_SOURCES := $(wildcard daemon/net/*.c)
NET_OBJECTS := $(NET_SOURCES:%.c=$(BUILD)/%.o)
SKELETONS := $(patsubst bpf/%.bpf.c,$(BUILD)/generated/%.skel.h,$(wildcard bpf/*.bpf.c))
# Scripts and style sheets that the executable embeds.
ASSETS := $(wildcard daemon/view/*.js daemon/view/*.css)
PAGE_ASSETS := $(ASSETS) $(wildcard daemon/net/page/*)

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/flamed $(BUILD)/flamed-net

$(BUILD)/flamed: $(OBJECTS)
	$(CC) $(CFLAGS) -pie -Wl,-z,relro,-z,now $(LDFLAGS) -o $@ $^ $(LIBS)

# From an archive, the linker takes only what flamed-net uses.
$(BUILD)/libflamed.a: $(filter-out %/main.o,$(OBJECTS))
	@rm -f $@ && $(AR) rcsT $@ $^

$(BUILD)/flamed-net: $(NET_OBJECTS) $(BUILD)/libflamed.a
	$(CC) $(CFLAGS) -pie -Wl,-z,relro,-z,now $(LDFLAGS) -o $@ $^ $(LIBS) $(NET_LIBS)

$(BUILD)/daemon/%.o: daemon/%.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(filter $(BUILD)/daemon/capture/%,$(OBJECTS)): | $(SKELETONS)
$(filter $(BUILD)/daemon/view/%,$(OBJECTS)): $(ASSETS)
$(BUILD)/daemon/net/serve_assets.o $(BUILD)/checked/daemon/net/serve_assets.o: $(PAGE_ASSETS)

$(BUILD)/bpf/%.o: bpf/%.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<

# Linking drops the DWARF and keeps the BTF.
$(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen object $(<:.o=.linked.o) $<
	$(BPFTOOL) gen skeleton $(<:.o=.linked.o) name $*_bpf > $@

clean:
	rm -rf $(BUILD)

include $(wildcard packaging/*.mk tests/*.mk tests/*/*.mk)
-include $(OBJECTS:.o=.d) $(NET_OBJECTS:.o=.d) $(wildcard $(BUILD)/bpf/*.d)
