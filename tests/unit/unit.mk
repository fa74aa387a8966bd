# Each tests/unit/test_NAME.c is a Check program, run under ASan and UBSan.
# `make unit-NAME` runs one.
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
CHECKED := $(BUILD)/checked
CHECKED_OBJECTS := $(patsubst %.c,$(CHECKED)/%.o,$(filter-out %/main.c,$(SOURCES) $(NET_SOURCES)))
UNIT_TESTS := $(patsubst tests/unit/test_%.c,%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(CHECKED)/%.o,\
	$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))

.PHONY: test-unit
test-unit: $(UNIT_TESTS:%=unit-%)

unit-%: $(CHECKED)/tests/unit/test_%
	$<

$(CHECKED)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(SANITIZE) -MD -MP -c -o $@ $<

$(filter $(CHECKED)/daemon/capture/%,$(CHECKED_OBJECTS)): | $(SKELETONS)
$(filter $(CHECKED)/daemon/view/%,$(CHECKED_OBJECTS)): $(ASSETS)

$(CHECKED)/libflamed.a: $(CHECKED_OBJECTS) $(UNIT_SUPPORT)
	rm -f $@
	$(AR) rcsT $@ $^

$(CHECKED)/tests/unit/test_%: $(CHECKED)/tests/unit/test_%.o $(CHECKED)/libflamed.a
	$(CC) $(SANITIZE) -o $@ $^ $(LIBS) $(NET_LIBS) $(shell pkg-config --libs check)

-include $(CHECKED_OBJECTS:.o=.d) $(wildcard $(CHECKED)/tests/unit/*.d)
