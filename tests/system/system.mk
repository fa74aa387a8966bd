# `make test-system K=signal` runs the tests whose names match.
PYTHON ?= python3

.PHONY: test-system
test-system: all
	FLAMED=$(abspath $(BUILD)/flamed) $(PYTHON) -m pytest tests/system $(if $(K),-k '$(K)')
