"""Tables 3 to 6 of Zhang and Zhao (2015), on open treebanks and one core. Linux only.

python benchmarks/paper_tables.py DATA WORK [--spacy PATH]

The first run trains for about two hours, half of it for UDPipe; later ones reuse the models in WORK.
"""

import argparse
import gc
import logging
from functools import partial
from pathlib import Path

import tanh
from harness import best_seconds, load_spacy, raw_paragraphs, restart_on_one_core, spacy_words
from paper_models import Models

import arcspan
from arcspan.formats.conllu import read_conllu

THRESHOLDS = (0.01, 0.001, 0.0001)
EPOCHS = 10


def table(title, header, rows):
    print(f"\n{title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |")


def initialisation(models):
    rows = [["random", models.first_order()["o1"]["UAS"]], ["word2vec", models.with_word2vec()["o1"]["UAS"]]]
    table(f"Table 3, {models.name}: o1 by its initial embeddings", ["Embeddings", "UAS"], rows)


def pruning(models):
    rows = []
    for threshold in THRESHOLDS:
        facts = models.siblings(threshold)
        pruned, siblings = facts["% of gold arcs pruned"], facts["o2sib"]
        figures = [pruned["train"], pruned["dev"], siblings["instances"] / 1e6, facts["minutes"] / EPOCHS]
        rows.append([str(threshold), *figures, siblings["UAS"]])
    header = ["Threshold", "% pruned, train", "% pruned, dev", "Instances (M)", "Minutes an epoch", "UAS"]
    table(f"Table 4, {models.name}: o2sib by its pruning threshold", header, rows)


def results(models, baseline):
    parser, minutes, gigabytes = models.whole()
    gold = arcspan.read(models.data / models.name / "dev.conllu.xz")
    conllu = gold.to_conllu()

    def ours(**options):
        def parse(with_gold_tags):
            return parser(conllu, format="conllu", keep="xpos" if with_gold_tags else "", **options).to_conllu()

        return parse

    udpipe, retagged = models.udpipe(), ours(order="o1")(False)
    systems = {order: ours(order=order) for order in ("o1", "o2sib", "o2g", "o3g")}
    systems |= {f"{order} alone": ours(order=order, lower_orders=False) for order in ("o2sib", "o2g", "o3g")}
    systems["UDPipe 1"] = lambda with_gold_tags: udpipe(conllu if with_gold_tags else retagged)
    gc.freeze()
    works = {name: partial(parse, True) for name, parse in systems.items()}
    taken = best_seconds(works | ({"spaCy": baseline} if baseline else {}), 4)
    spacy_rate = baseline and baseline() / taken["spaCy"]
    rows = []
    for name, parse in systems.items():
        row = [name]
        for with_gold_tags in (True, False):
            scores = arcspan.evaluate(gold, read_conllu(parse(with_gold_tags).split("\n")), no_punct=True)
            row += [scores["UAS"], scores["Root"], scores["CM"]]
        rate = len(gold.words) / taken[name]
        against = f"{rate / spacy_rate:.1f}×" if baseline else ""
        rows.append([*row, f"{len(gold) / taken[name]:,.0f}", f"{rate:,.0f}", against])
    scores = [f"{name}{tags}" for tags in ("", ", predicted tags") for name in ("UAS", "Root", "CM")]
    header = ["Parser", *scores, "Sentences a second", "Words a second", "Against spaCy"]
    table(f"Table {5 if models.name == 'en_ewt' else 6}, {models.name}", header, rows)
    print(f"\nTraining took {minutes:.0f} minutes of one core, and {gigabytes:.1f} GB.")
    if baseline:
        print(f"spaCy parsed raw English at {spacy_rate:,.0f} words a second.")


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="the folder that holds en_ewt, zh_gsd and en_raw")
    options.add_argument("work", type=Path, help="a folder for the models")
    options.add_argument("--spacy", help="the folder of en_core_web_sm, for the speed baseline")
    arguments = options.parse_args()
    restart_on_one_core()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("arcspan").setLevel(logging.INFO)
    arguments.work.mkdir(exist_ok=True)
    baseline = None
    if arguments.spacy:
        paragraphs = raw_paragraphs(arguments.data, 15_000)
        baseline = partial(spacy_words, load_spacy(arguments.spacy, paragraphs), paragraphs)
    english, chinese = (Models(arguments.data, name, arguments.work) for name in ("en_ewt", "zh_gsd"))
    for models in (english, chinese):
        results(models, baseline)
    initialisation(english)  # There is no raw Chinese text to train word2vec on.
    for models in (english, chinese):
        pruning(models)
    print()
    tanh.main()


if __name__ == "__main__":
    main()
