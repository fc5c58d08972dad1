PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo quick test chromium bench real tampering chaos lint format constraints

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

bench: .venv/benchmarking
	$(BIN)/python -m benchmarks $(ARGS)

# MODEL=hf:OWNER/NAME, or a PROVIDER/MODEL that your pi can use. ARGS="--runs 3"
real: .venv/developing
	$(BIN)/python -m benchmarks.real $(if $(filter command line,$(origin MODEL)),--model '$(MODEL)') $(ARGS)

# ARGS="REPOSITORY..."
tampering: .venv/developing
	$(BIN)/python -m benchmarks.tampering $(ARGS)

# ARGS="--seed 2 --count 50"
chaos: .venv/developing
	$(BIN)/python -m tests.faults.chaos $(ARGS)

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
