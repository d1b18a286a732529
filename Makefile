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
TEXTS = stackexchange_posts stackexchange_comments stackexchange_titles self_dialogue blog_18f onestop_news wikipedia_gap \
	casino tatoeba
TRAIN = $(BIN)/arcspan train --dev $(DATA)/en_ewt/dev.conllu.xz --set order=o3g --set decoder=projective

# The last step settles the small network on EWT's conventions, where the treebanks differ.
model: build/student.arcspan
	$(TRAIN) $(DATA)/en_ewt/train.conllu.xz --dev $(DATA)/en_gum/dev.ptb.xz --init $< \
		--set epochs=1 --set tag_weight=2 --set order=o1 -o src/arcspan/models/en.arcspan

build/student.arcspan: build/teacher.arcspan
	$(TRAIN) $(TREEBANKS) --dev $(DATA)/en_gum/dev.ptb.xz --teacher $< --raw $(TEXTS:%=$(DATA)/en_raw/%.txt.xz) \
		$(addprefix --set ,epochs=11 brackets_drawn=0.25 tag_weight=2 span_share=0.2 most_features=100000) -o $@

build/teacher.arcspan: | .venv/dev-installed
	mkdir -p build
	$(TRAIN) $(TREEBANKS) --recipe accurate $(addprefix --set ,epochs=3 batch_words=900 brackets_drawn=0.1 frozen_layers=4 \
		encoder_learning_rate=0.00015 width=384 attention_heads=4 dropout=0.1 first_order_share=0.6) -o $@

# The accurate model of docs/benchmarks.md: the teacher goes on twice, on EWT alone.
GO_ON = $(TRAIN) $(DATA)/en_ewt/train.conllu.xz \
	$(addprefix --set ,epochs=2 batch_words=1200 span_share=0.1 recased=0 first_order_share=0.5)

build/accurate.arcspan: build/teacher.arcspan
	$(GO_ON) --init $< --set frozen_layers=4 --set encoder_learning_rate=0.00006 -o build/halfway.arcspan
	$(GO_ON) --init build/halfway.arcspan --set seed=2 --set encoder_learning_rate=0.00005 -o $@

.venv/base-installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c requirements-dev.txt -e .
	touch $@

# PyTorch goes first and alone, so that nothing else chooses its version.
.venv/dev-installed: .venv/base-installed
	$(BIN)/pip install -q torch==2.13.0
	$(BIN)/pip install -q -r requirements-dev.txt
	touch $@
