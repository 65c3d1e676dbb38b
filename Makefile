PYTHON ?= python3
ARGS ?=
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt

.PHONY: help up test system test-system
.NOTPARALLEL:

help:
	@echo 'make up [ARGS="--port 8080"]  Install what is missing, then run the service.'
	@echo 'make test [ARGS="-k browser"] Install what is missing, then run every check.'

up: system .venv/installed
	@exec $(BIN)/relarium up $(ARGS)

test: test-system .venv/installed-dev
	@sh scripts/install-compose.sh
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest $(ARGS)

system:
	@PYTHON="$(PYTHON)" sh scripts/install-system.sh python mariadb openmp

test-system:
	@PYTHON="$(PYTHON)" sh scripts/install-system.sh python mariadb openmp chromium curl postgresql

# pip comes last into a new environment, so one that was left half made is made again.
$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[server,starter,learner,text]"
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[server,starter,learner,text,tune,dev]"
	@touch .venv/installed $@
