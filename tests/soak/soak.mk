# `sudo make soak` takes half an hour; ARGS=--help for a shorter one.
.PHONY: soak
soak: all
	FLAMED=$(abspath $(BUILD)/flamed) PYTHONPATH=tests $(PYTHON) tests/soak/soak.py $(ARGS)
