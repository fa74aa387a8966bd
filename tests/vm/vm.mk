# `make test-vm K=6.12` runs the tests whose names match. With WORKERS set, both guests run at once.
.PHONY: test-vm
test-vm: all
	FLAMED=$(abspath $(BUILD)/flamed) python3 -m pytest tests/vm $(if $(K),-k '$(K)') \
		$(if $(WORKERS),--numprocesses=2 --dist=loadgroup)
