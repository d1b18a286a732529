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

# Rebuilds the bundled English model from $(DATA): a transformer learns from the treebanks, and teaches the small network.
TREEBANKS = $(addprefix $(DATA)/,en_ewt/train.conllu.xz en_gum/train.conllu.xz en_gum/train.ptb.xz en_craft/train.ptb.xz)
TEXTS = stackexchange_posts stackexchange_comments stackexchange_titles self_dialogue blog_18f onestop_news wikipedia_gap
TRAIN = $(BIN)/arcspan train $(TREEBANKS) --dev $(DATA)/en_ewt/dev.conllu.xz --set order=o3g --set decoder=projective

model: build/teacher.arcspan build/raw.txt
	$(TRAIN) --dev $(DATA)/en_gum/dev.ptb.xz --teacher build/teacher.arcspan --raw build/raw.txt \
		--set epochs=8 --set brackets_drawn=0.25 --set tag_weight=1.5 -o src/arcspan/models/en.arcspan

build/teacher.arcspan: | .venv/dev-installed
	mkdir -p build
	$(TRAIN) --recipe accurate $(addprefix --set ,epochs=3 batch_words=900 brackets_drawn=0.1 frozen_layers=4 \
		encoder_learning_rate=0.00015 width=384 attention_heads=4 dropout=0.1 first_order_share=0.6) -o $@

build/raw.txt:
	mkdir -p build
	xzcat $(TEXTS:%=$(DATA)/en_raw/%.txt.xz) > $@.all
	awk 'NR % 2' $@.all > $@

.venv/base-installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c requirements-dev.txt -e .
	touch $@

# PyTorch goes first and alone, so that nothing else chooses its version.
.venv/dev-installed: .venv/base-installed
	$(BIN)/pip install -q torch==2.13.0
	$(BIN)/pip install -q -r requirements-dev.txt
	touch $@
