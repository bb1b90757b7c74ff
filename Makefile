# Each target sets up what it needs in .venv. Only Python 3.11 or later and make are required.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

.PHONY: run var report test test-slow test-browser test-install lint docs bench

run: .venv/installed
	$(BIN)/risk app $(ARGS)

var: .venv/installed
	$(BIN)/risk var $(ARGS)

report: .venv/installed
	$(BIN)/risk report --sample mixed --out reports $(ARGS)

test: .venv/installed-dev
	$(PYTEST) -m 'not (slow or browser or install)' $(ARGS)

test-slow: .venv/installed-dev
	$(PYTEST) -m 'slow and not (browser or install)' $(ARGS)

test-browser: .venv/installed-dev
	$(BIN)/pytest -q -m browser $(ARGS)

test-install: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 -m install tests/test_install.py $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python tools/check_docstrings.py
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/sphinx-build -q --fail-on-warning --keep-going docs build/docs

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e '.[test,lint,docs]'
	$(BIN)/python -m compileall -q -j 0 risk
	touch $@ .venv/installed
