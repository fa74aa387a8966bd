# Recipes find the tools that tests/setup installs.
TOOLS := $(CURDIR)/build/tools
export NODE_PATH := $(TOOLS)/node/node_modules
export PATH := $(TOOLS)/bin:$(TOOLS)/venv/bin:$(NODE_PATH)/.bin:$(PATH)
