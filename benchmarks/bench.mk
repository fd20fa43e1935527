# GLOVE: a folder with GloVe's binaries. REFERENCE_DATA: the public data sets. Both are optional.
PEERS_VENV ?= .venv-peers
PEER_PYTHON ?= $(PEERS_VENV)/bin/python
BENCH_RESULTS ?= build/bench/results
BENCH = $(PYTHON) -m benchmarks --peer_python $(PEER_PYTHON)

.PHONY: bench bench-quick

# Hours. After an interruption it goes on from the runs on record; remove those to start afresh.
bench: $(VENV) $(PEER_PYTHON)
	$(PYTHON) -m pip install --quiet matplotlib
	$(BENCH) all --results $(BENCH_RESULTS) --docs

bench-quick: $(VENV) $(PEER_PYTHON)
	rm -rf $(BENCH_RESULTS)-quick
	$(BENCH) naive-bayes cooccur --sizes 150MB --results $(BENCH_RESULTS)-quick \
		--peers duckdb,sklearn,spark,glove,textbook-pairs-combiner

$(PEERS_VENV)/bin/python: | $(VENV)
	$(PYTHON) -m venv $(PEERS_VENV)
	$@ -m pip install --quiet -r benchmarks/requirements.txt || { rm -rf $(PEERS_VENV); exit 1; }
