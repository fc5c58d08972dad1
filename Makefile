# A system's Python is built with optimisations that pyenv's lacks, which shorten the tests.
# So it is preferred where it can make a virtual environment, and has the same minor version as `python3`.
VERSION_OF = $(shell $(1) -c 'import ensurepip, sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null)
PYTHON ?= $(if $(filter $(call VERSION_OF,python3),$(call VERSION_OF,/usr/bin/python3)),/usr/bin/python3,python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo quick test chromium forge-apis bench real tampering preparation planting chaos pull-requests lint format constraints

demo: .venv/installed
	$(BIN)/rsi demo

quick: .venv/developing
	$(BIN)/pytest -m "not service" --numprocesses 2 --dist worksteal $(ARGS)

# Many tests wait for a timeout or a lease, so two cores need four processes.
test: .venv/developing chromium
	$(BIN)/pytest --numprocesses 4 --dist worksteal $(ARGS)

# Only root can install it. For anyone else who lacks it, the browser's tests fail and say what to install.
chromium:
	@if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && ! command -v chromium >/dev/null; then \
		apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium >/dev/null; \
	fi

forge-apis: .venv/developing
	$(BIN)/pytest tests/forges/github_api.py tests/forges/gitlab_api.py $(ARGS)

bench: .venv/benchmarking
	$(BIN)/python -m benchmarks $(ARGS)

# MODEL=hf:OWNER/NAME, or a PROVIDER/MODEL that your pi can use. ARGS="--runs 3"
real: .venv/developing
	$(BIN)/python -m benchmarks.real $(if $(filter command line,$(origin MODEL)),--model '$(MODEL)') $(ARGS)

# ARGS="REPOSITORY..."
tampering: .venv/developing
	$(BIN)/python -m benchmarks.tampering $(ARGS)

# ARGS="REPOSITORY"
preparation: .venv/developing
	$(BIN)/python -m benchmarks.preparation $(ARGS)

# ARGS="REPOSITORY..."
planting: .venv/developing
	$(BIN)/python -m benchmarks.planting $(ARGS)

# ARGS="--seed 2 --count 50 --pgbouncer"
chaos: .venv/developing
	$(BIN)/python -m tests.faults.chaos $(ARGS)

# ARGS="--count 10"
pull-requests: .venv/developing
	$(BIN)/python -m tests.faults.pull_requests $(ARGS)

lint: .venv/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/developing
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# Pins the newest versions that pyproject.toml allows.
constraints: $(BIN)/python
	$(INSTALL) --upgrade --upgrade-strategy eager --editable '.[dev,bench]'
	$(BIN)/python -m pip list --format freeze --exclude rsi --exclude pip --exclude setuptools > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "rsi needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --constraint constraints.txt --editable .
	@touch $@

.venv/developing: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	@touch .venv/installed $@

.venv/benchmarking: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --constraint constraints.txt --editable '.[dev,bench]'
	@touch .venv/installed .venv/developing $@
