PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo quick test snapshots lint format results peers svamp snlr moral_stories gsm8k frozen

demo: .venv/base
	$(BIN)/redraft run "Tell the customer that the parcel comes on Thursday." \
	  --draft "We are so very sorry to have to tell you that your parcel, which was due on Monday, will now be arriving on Thursday instead." \
	  --require max-words=15 --require contains=Thursday

quick: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

snapshots: .venv/dev
	REDRAFT_UPDATE_SNAPSHOTS=1 $(BIN)/pytest -k snapshot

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
DATA ?= data
MODEL ?= local

results: .venv/dev
	$(BIN)/python benchmarks/results.py $(DATA) --model $(MODEL)

# TRAIN takes a role and a folder.
TRAIN = $(BIN)/redraft train $(1) $(DATA)/$@/train.jsonl --task $(TASK) -o build/$@/$(2)
SCORE = $(BIN)/python benchmarks/frozen.py $(TASK) $(DATA)/$@/test.jsonl build/$@/critic \
  --model trained:build/$@/generator --rows 1000 --arms refine,oracle
ENCODER = --base MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli --epochs 1 --batch-size 8
EQUATIONS_CRITIC = build/frozen/critic

# The folder exists before training ends, so `train` decides whether any work is left.
.PHONY: $(EQUATIONS_CRITIC)
$(EQUATIONS_CRITIC): .venv/dev
	$(BIN)/redraft train critic $(DATA)/svamp/train.jsonl --task equations -o $@ $(ENCODER) --extra 4000

frozen: $(EQUATIONS_CRITIC)
	$(BIN)/python benchmarks/frozen.py equations $(DATA)/svamp/test.jsonl $< --model $(MODEL)

svamp: TASK = equations
svamp: $(EQUATIONS_CRITIC)
	$(call TRAIN,generator,warm) --extra 10000 --warmup-share 1 --epochs 0
	$(call TRAIN,generator,generator) --base build/$@/warm --extra 1200 --warmup-epochs 0 \
	  --epochs 1 --turns 1 --learning-rate 0.00025
	$(call TRAIN,critic,critic) --base $< --generator build/$@/generator --epochs 0
	$(SCORE)

snlr: TASK = rules
snlr: COMMON = --dev $(DATA)/snlr/dev.jsonl --batch-size 8
snlr: .venv/dev
	$(call TRAIN,generator,warm) $(COMMON) --extra 8000 --warmup-share 1 --epochs 0 --learning-rate 0.0008
	$(call TRAIN,generator,generator) $(COMMON) --base build/$@/warm --extra 600 --warmup-epochs 0 \
	  --epochs 1 --turns 1 --learning-rate 0.0002
	$(call TRAIN,critic,critic) $(COMMON) --base build/$@/generator --generator build/$@/generator \
	  --extra 2400 --mistakes 300 --epochs 1
	$(SCORE)

moral_stories: TASK = norms
moral_stories: .venv/dev
	$(call TRAIN,critic,critic) $(ENCODER) --dev $(DATA)/$@/dev.jsonl --limit 1500
	$(BIN)/python benchmarks/norms.py $(DATA)/$@/test.jsonl build/$@/critic
	$(BIN)/python benchmarks/frozen.py norms $(DATA)/$@/test.jsonl build/$@/critic --model $(MODEL) --rows 50

gsm8k: TASK = equations
gsm8k: .venv/dev
	$(call TRAIN,critic,critic) $(ENCODER) --gold answer --limit 3000
	$(BIN)/redraft audit $(DATA)/$@/model_solutions.jsonl --critic trained:build/$@/critic --limit 850 \
	  --concurrency 64

peers:
	$(PYTHON) -m venv build/peers
	build/peers/bin/pip install --quiet . --requirement benchmarks/peers/requirements.txt
	build/peers/bin/python benchmarks/peers/compare.py
	build/peers/bin/python benchmarks/peers/criteria.py

.venv/base: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "redraft needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev: .venv/base
	$(BIN)/python -m pip install --quiet --editable ".[all]" --group dev
	touch $@
