# Each tests/fuzz/fuzz_NAME.c is a libFuzzer target, run under ASan and UBSan. It starts from the
# files in tests/fuzz/seeds/NAME/ and the words in tests/fuzz/NAME.dict, where those exist.
#
#   make test-fuzz                    every target, for a fixed number of inputs from a fixed seed
#   make fuzz-NAME FUZZ_SECONDS=600   one target, keeping its corpus for the next run
#
# An input that fails is saved in build/fuzz/; `build/fuzz/fuzz_NAME FILE` runs it again.
FUZZ := $(BUILD)/fuzz
FUZZ_SECONDS ?= 60
FUZZ_RUNS ?= 20000
FUZZ_TARGETS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_DRIVERS := $(FUZZ_TARGETS:%=$(FUZZ)/tests/fuzz/fuzz_%.o)
FUZZ_SANITIZE := -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined \
	-fno-sanitize-recover=all -fno-omit-frame-pointer
FUZZ_ARGUMENTS = -max_len=4096 -timeout=20 -artifact_prefix=$(FUZZ)/$*- \
	$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $(wildcard tests/fuzz/seeds/$*)

.PHONY: test-fuzz
test-fuzz: $(FUZZ_TARGETS:%=brief-fuzz-%)

brief-fuzz-%: $(FUZZ)/fuzz_%
	@rm -rf $(FUZZ)/brief/$* && mkdir -p $(FUZZ)/brief/$*
	@$< -seed=1 -runs=$(FUZZ_RUNS) -reload=0 $(FUZZ)/brief/$* $(FUZZ_ARGUMENTS) \
		>$(FUZZ)/$*.log 2>&1 || { tail -n 60 $(FUZZ)/$*.log; exit 1; }
	@echo "fuzz_$*: $$(tail -n 1 $(FUZZ)/$*.log)"

fuzz-%: $(FUZZ)/fuzz_%
	@mkdir -p $(FUZZ)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -print_final_stats=1 $(FUZZ)/corpus/$* $(FUZZ_ARGUMENTS)

$(FUZZ)/%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) $(FLAGS) -Wno-missing-prototypes -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION \
		$(FUZZ_SANITIZE) -MD -MP -c -o $@ $<

# The linker tells, from the ordinary build, which few files the targets need.
$(FUZZ)/needed: $(FUZZ_DRIVERS) $(filter-out %/main.o,$(OBJECTS))
	@rm -f $@.a && $(AR) rcsT $@.a $(filter-out $(FUZZ_DRIVERS),$^)
	@$(LD) -r -t -t --allow-multiple-definition -o $@.o $(FUZZ_DRIVERS) $@.a >$@.log
	@sed -n 's|.*\(daemon/[^/]*/[^/]*\.o\).*|$(FUZZ)/\1|p' $@.log >$@

$(FUZZ)/libflamed.a: $(FUZZ)/needed
	@$(MAKE) --no-print-directory --silent $$(cat $<)
	@rm -f $@ && $(AR) rcsT $@ $$(cat $<)

$(FUZZ)/fuzz_%: $(FUZZ)/tests/fuzz/fuzz_%.o $(FUZZ)/libflamed.a
	$(CLANG) $(FUZZ_SANITIZE) -o $@ $^ $(LIBS)

-include $(wildcard $(FUZZ)/daemon/*/*.d $(FUZZ)/tests/fuzz/*.d)
