# Every target sets up what it needs in a local virtual environment.

PYTHON ?= python3
VENV := .venv
RUN := $(VENV)/bin/python -m
SOURCES := $(shell find src -name '*.py')

.PHONY: demo test test-slow test-all lint format bench reference

demo: $(VENV)/base.stamp $(VENV)/numba.stamp
	$(VENV)/bin/python examples/demo.py

test: $(VENV)/test.stamp $(VENV)/numba.stamp
	$(RUN) pytest -m "not slow" $(ARGS)

test-slow: $(VENV)/test.stamp $(VENV)/dask.stamp $(VENV)/numba.stamp
	$(RUN) pytest -m slow $(ARGS)

test-all: test test-slow

lint: $(VENV)/dev.stamp
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy

format: $(VENV)/dev.stamp
	$(RUN) ruff check --fix-only
	$(RUN) ruff format

bench: $(VENV)/bench.stamp $(VENV)/numba.stamp
	$(RUN) benchmarks $(ARGS)

reference: $(VENV)/base.stamp
	$(VENV)/bin/python docs/reference.py

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra in pyproject.toml, and "base" for none.
$(VENV)/%.stamp: pyproject.toml | $(VENV)/bin/python
	$(RUN) pip install --quiet --disable-pip-version-check -e ".$(filter-out [base],[$*])"
	@touch $@

# Numba's disk cache misses edits to a callee in another file, so any edit clears all of it.
$(VENV)/numba.stamp: $(SOURCES) | $(VENV)/bin/python
	@find src \( -name '*.nbi' -o -name '*.nbc' \) -delete
	@touch $@
