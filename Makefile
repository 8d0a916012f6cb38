PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint format results peers svamp

demo: .venv/base
	$(BIN)/redraft run "Tell the customer that the parcel comes on Thursday." \
	  --draft "We are so very sorry to have to tell you that your parcel, which was due on Monday, will now be arriving on Thursday instead." \
	  --require max-words=15 --require contains=Thursday

test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# These measure what docs/results.md reports. DATA is a folder of the public data sets.
DATA ?= ../shared/data
MODEL ?= local

results: .venv/dev
	$(BIN)/python benchmarks/results.py $(DATA) --model $(MODEL)

TRAIN = $(BIN)/redraft train $(1) $(DATA)/svamp/train.jsonl --task equations -o build/svamp/$(1)

svamp: .venv/dev
	$(call TRAIN,generator) --warmup-epochs 3 --warmup-share 1 --epochs 1 --turns 1
	$(call TRAIN,critic) --base build/svamp/generator --generator build/svamp/generator --extra 12000 --epochs 1
	$(BIN)/redraft eval $(DATA)/svamp/test.jsonl --task equations --arms direct,resample,refine,oracle \
	  --model trained:build/svamp/generator --critic trained:build/svamp/critic --concurrency 64

peers:
	$(PYTHON) -m venv build/peers
	build/peers/bin/pip install --quiet . --requirement benchmarks/peers/requirements.txt
	build/peers/bin/python benchmarks/peers/compare.py

.venv/base: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "redraft needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev: .venv/base
	$(BIN)/python -m pip install --quiet --editable ".[all]" --group dev
	touch $@
