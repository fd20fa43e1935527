# Needs only Python 3.11 or later and make. The environment is created on first use.
VENV ?= .venv
PYTHON = $(VENV)/bin/python
SYSTEM_PYTHON ?= python3
KERNEL_TESTS = tests/blocks tests/text tests/reading tests/cooccurrence/test_methods_agree.py \
	$(addprefix tests/classification/test_,classify_command.py counters_parsing.py sgd.py)
PYTEST = $(PYTHON) -m pytest -n auto

.PHONY: run test test-bounds test-reference test-browser test-install lint

run: $(VENV)
	$(PYTHON) -m beam_pipelines.classify --runner DirectRunner

test: $(VENV)/.test
	$(PYTEST)

# Kernels check no bounds in use. Here they are compiled again, with checks, into a cache of their own.
test-bounds: $(VENV)/.test
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(VENV)/checked-kernels $(PYTEST) $(KERNEL_TESTS)

test-reference: $(VENV)/.test
	$(PYTEST) -m reference

test-browser: $(VENV)/.test
	$(PYTHON) -m pytest -m browser

test-install: $(VENV)/.test
	$(PYTHON) -m tests.commands.installs

lint: $(VENV)/.test
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy

$(VENV): setup.py
	$(SYSTEM_PYTHON) -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --editable . || { rm -rf $(VENV); exit 1; }
	touch $(VENV)

$(VENV)/.test: setup.py | $(VENV)
	$(PYTHON) -m pip install --quiet --editable '.[test,lint]'
	touch $@

include tests/engines/engines.mk
include benchmarks/bench.mk
