# Tests on real engines. They need Linux, Java, Maven and Go; tools are kept in ENGINE_TOOLS.
ENGINE_TOOLS ?= $(HOME)/.cache/beam-pipelines-tests
export ENGINE_TOOLS

ISOLATED = $(PYTHON) -m tests.engines.isolated
ENGINE_PYTEST = $(ISOLATED) $(ENGINE_TOOLS)/venv/bin/python -m pytest
# The library's tests: those that run a pipeline through tests/pipelines.py.
LIBRARY_TESTS = $(shell grep -rlE --include='test_*.py' 'tests\.pipelines' tests)

.PHONY: test-engines test-cluster

test-engines: $(VENV)/.test
	$(PYTHON) -m tests.engines.toolbox python job_servers prism image
	$(ENGINE_PYTEST) -m engines tests/engines tests/storage tests/templates
	BEAM_TEST_FLAGS="--runner=PrismRunner --prism_location=$(ENGINE_TOOLS)/prism" \
		$(ISOLATED) $(PYTHON) -m pytest $(LIBRARY_TESTS)

test-cluster: $(VENV)
	$(PYTHON) -m tests.engines.toolbox python job_servers distributions
	$(ENGINE_PYTEST) -m cluster tests/cluster
