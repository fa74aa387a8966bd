# The program with which tests write a history of their choosing.
test-system: $(BUILD)/write-history

$(BUILD)/write-history: tests/system/write_history.c $(BUILD)/libflamed.a
	$(CC) $(FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# Three daemons and a real Pyroscope, which is stopped for five minutes: see docs/fleet.md.
.PHONY: trial-pyroscope
trial-pyroscope: all
	FLAMED=$(abspath $(BUILD)/flamed) FLAMED_OUTAGE_SECONDS=$(or $(OUTAGE),300) \
		$(PYTHON) -m pytest -s tests/system/test_push_pyroscope.py

bench-push: $(BUILD)/simulate-history
