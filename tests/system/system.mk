# `make test-system K=signal` runs the tests whose names match; WORKERS=3, that many files at once.
PYTHON ?= python3

# Go compiles pprof on first use, which beside other tests takes longer than a test may wait.
.PHONY: go-pprof
go-pprof:
	if command -v go >/dev/null; then go tool -n pprof >/dev/null; fi

.PHONY: test-system
test-system: all go-pprof
	FLAMED=$(abspath $(BUILD)/flamed) $(PYTHON) -m pytest tests/system $(if $(K),-k '$(K)') \
		$(if $(WORKERS),--numprocesses=$(WORKERS) --dist=loadfile)
