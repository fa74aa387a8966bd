# `make bench` runs every tests/bench/bench_NAME.py; `make bench-NAME ARGS=--help`, one of them.
PYTHON ?= python3
RUN_BENCH = FLAMED=$(abspath $(BUILD)/flamed) $(PYTHON) tests/bench/run.py

.PHONY: bench
bench: all
	@$(RUN_BENCH)

bench-%: all
	@$(RUN_BENCH) $* $(ARGS)
