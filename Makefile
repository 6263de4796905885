# Each target makes .venv if need be. PYTHON must be 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin

# pip would compile the modules on one core, which takes minutes. A few are for other Pythons and fail.
define pip_install
$(BIN)/python -m pip install --progress-bar off --no-compile --constraint constraints.txt --editable $(1)
$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests?/' .venv/lib ali_agent || true
endef

.PHONY: demo test lint install dev

# Cases of one aspect share the openings of their prompts, which a local model reads once.
demo: install
	$(BIN)/ali-agent run --dataset starter --aspect morality --target hf:HuggingFaceTB/SmolLM3-3B --limit 4 --max-refinements 2

test: dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal $(TESTS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

install: .venv/installed
dev: .venv/installed-dev

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(call pip_install,.)
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(call pip_install,'.[dev]')
	touch $@ .venv/installed

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
