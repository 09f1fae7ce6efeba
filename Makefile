# The first of these that runs and is new enough. Failing that, pip says what is wrong.
SUITABLE := import sys; sys.exit(sys.version_info < (3, 14))
PYTHON ?= $(firstword $(shell for python in python3.14 python3; do \
	$$python -c '$(SUITABLE)' 2>/dev/null && echo $$python; done) python3)
DATA ?= ../shared/data
BIN := .venv/bin
COMPILE := $(BIN)/python -m patentstream_models.compile
WEIGHTS := models/patentstream_models/weights

.PHONY: demo test lint install weights drift-references soak benchmark reference lock

demo: .venv/plain
	$(COMPILE)
	$(BIN)/patentstream demo $(ARGS)

# The tests check the kernels' bounds, for which they are compiled into a cache of their own.
test: install
	$(BIN)/python -m compileall -q models workers
	NUMBA_BOUNDSCHECK=1 $(COMPILE)
	$(BIN)/pytest -n 2 $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: install
	$(COMPILE)
	$(BIN)/python -m tests.faults.soak $(ARGS)

benchmark: install
	$(COMPILE)
	$(BIN)/python -m benchmarks $(ARGS)

reference: install
	$(BIN)/python scripts/settings_page.py > docs/reference.md

lock: install
	$(BIN)/python scripts/lock.py $(ARGS)

install: .venv/installed

# The package alone. It has no torch, which is several times as large as all the rest.
.venv/plain: pyproject.toml
	@echo "Installing into .venv. The first time takes about a minute."
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed: pyproject.toml
	@echo "Installing into .venv. The first time takes a few minutes: torch is large."
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[accurate,benchmark,dev,train]'
	touch $@ .venv/plain

TRAIN := $(BIN)/patentstream train
SHIP := --output $(WEIGHTS) --no-compare
CLASSIFIED := --scheme $(DATA)/cpc-titles.tsv \
	--climate-sample $(DATA)/classified/random-grants.jsonl.gz \
	$(DATA)/applications-2023/train.jsonl.gz $(DATA)/grants-2007/train.jsonl.gz \
	$(DATA)/classified/*.jsonl.gz
# BERT's vocabulary lists the words of books and Wikipedia by frequency.
FETCH_ENGLISH := from huggingface_hub import hf_hub_download as fetch; \
	print(fetch("sentence-transformers/all-MiniLM-L6-v2", "vocab.txt"))

# In this order: `accurate` copies the screen of `fast`, and the last two ask `fast` for classes.
weights: install
	$(TRAIN) classifier $(SHIP) --classifier fast $(CLASSIFIED) \
		--english "$$($(BIN)/python -c '$(FETCH_ENGLISH)')"
	$(TRAIN) classifier $(SHIP) --classifier accurate $(CLASSIFIED)
	$(TRAIN) claim-type $(SHIP) \
		$(DATA)/applications-2023/train.jsonl.gz $(DATA)/grants-2007/train.jsonl.gz \
		$(DATA)/claims/unlabelled.jsonl.gz
	$(TRAIN) value $(SHIP) --classifier fast $(DATA)/renewals/train.jsonl.gz
	$(TRAIN) grant-time $(SHIP) --classifier fast \
		--population $(DATA)/pendency/population-by-sector.csv \
		--population $(DATA)/pendency/population-by-grant-year.csv \
		$(DATA)/grants-2007/train.jsonl.gz $(DATA)/pendency/*.jsonl.gz
	$(MAKE) drift-references

# From the rows most like today's feed, whichever files a model learned from.
REFER := $(BIN)/patentstream reference --output $(WEIGHTS) \
	--held-out $(DATA)/applications-2023/train.jsonl.gz
drift-references: install
	$(REFER) --classifier fast
	$(REFER) --classifier accurate --model classifier
