# `make test-system K=signal` runs the tests whose names match; WORKERS=3, that many files at once.
PYTHON ?= python3

.PHONY: test-system
test-system: all
	FLAMED=$(abspath $(BUILD)/flamed) $(PYTHON) -m pytest tests/system $(if $(K),-k '$(K)') \
		$(if $(WORKERS),--numprocesses=$(WORKERS) --dist=loadfile)
