# `make lint` checks everything; `make lint FILES="daemon/base tests/run"`, only those.
PYTHON_HEADERS = $(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags python3))

.PHONY: lint
lint: $(SKELETONS)
	@C_FLAGS="$(subst ",\",$(FLAGS)) $(PYTHON_HEADERS)" BPF_FLAGS="$(BPF_FLAGS)" ARCH=$(ARCH) \
		python3 tests/lint/lint.py $(FILES)
