PYTHON ?= python3
DATA ?= ../shared/data
BIN = .venv/bin

.PHONY: demo test lint model

demo: .venv/base-installed
	$(BIN)/arcspan parse examples/demo.txt --constituents --to drawing

test: .venv/dev-installed
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rebuilds the bundled English model from the treebanks in $(DATA). One thread makes the result repeatable.
model: .venv/dev-installed
	OMP_NUM_THREADS=1 $(BIN)/arcspan train $(DATA)/en_ewt/train.conllu.xz $(DATA)/en_gum/train.conllu.xz \
		--dev $(DATA)/en_ewt/dev.conllu.xz -o src/arcspan/models/en.arcspan

.venv/base-installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c requirements-dev.txt -e .
	touch $@

# PyTorch goes first and alone, so that nothing else chooses its version.
.venv/dev-installed: .venv/base-installed
	$(BIN)/pip install -q torch==2.13.0
	$(BIN)/pip install -q -r requirements-dev.txt
	touch $@
