# `make lint` checks everything; `make lint FILES="daemon/base tests/run"`, only those.
.PHONY: lint
lint: $(SKELETONS)
	@C_FLAGS="$(subst ",\",$(FLAGS))" BPF_FLAGS="$(BPF_FLAGS)" ARCH=$(ARCH) \
		python3 tests/lint/lint.py $(FILES)
