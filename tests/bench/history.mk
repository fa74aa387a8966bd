# The program with which bench_history.py fills a history.
bench bench-history: $(BUILD)/simulate-history

$(BUILD)/simulate-history: $(wildcard tests/bench/history/*) $(filter-out %/main.o,$(OBJECTS))
	$(CC) $(FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter-out %.h,$^) $(LIBS)
