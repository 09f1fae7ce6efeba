# The first Python that runs and is 3.11 or 3.12. Failing that, install.py says what is wrong.
SUITABLE := import sys; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 12)])
PYTHON ?= $(firstword $(shell for python in python3 python3.12 python3.11; do \
	$$python -c '$(SUITABLE)' 2>/dev/null && echo $$python; done) python3)
DATA ?= ../shared/data
BIN := .venv/bin
WEIGHTS := models/patentstream_models/weights

.PHONY: demo test lint install weights soak benchmark reference

demo: install
	$(BIN)/patentstream demo $(ARGS)

test: install
	$(BIN)/pytest $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: install
	$(BIN)/python -m tests.faults.soak $(ARGS)

benchmark: install
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.limits

reference: install
	$(BIN)/python scripts/reference.py > docs/reference.md

install: .venv/installed

.venv/installed: pyproject.toml scripts/install.py
	$(PYTHON) scripts/install.py
	touch $@

# The value model fills in missing classes with the classifier, so that comes first.
weights: install
	$(BIN)/patentstream train classifier --output $(WEIGHTS) \
		$(DATA)/applications-2023/train.jsonl.gz $(DATA)/grants-2007/train.jsonl.gz \
		$(DATA)/classified/*.jsonl.gz
	$(BIN)/patentstream train claim-type --output $(WEIGHTS) \
		$(DATA)/applications-2023/train.jsonl.gz $(DATA)/grants-2007/train.jsonl.gz \
		$(DATA)/claims/unlabelled.jsonl.gz
	$(BIN)/patentstream train value --output $(WEIGHTS) $(DATA)/renewals/train.jsonl.gz
	$(BIN)/patentstream train grant-time --output $(WEIGHTS) \
		--population $(DATA)/pendency/population-by-sector.csv \
		$(DATA)/pendency/all-fields-2004-2016.jsonl.gz
