"""A model's dev scores, from gold tokens in each order and from raw text.

python benchmarks/accuracy.py DATA/en_ewt/dev.conllu.xz... [--model MODEL]
"""

import argparse
from pathlib import Path

import arcspan
from arcspan.formats.text import format_text

METRICS = ("Words", "Sentences", "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS", "Root", "CM")


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("treebanks", nargs="+", type=Path)
    options.add_argument("--model")
    arguments = options.parse_args()
    parser = arcspan.load(arguments.model)
    print(f"| Treebank | Input | {' | '.join(METRICS)} |\n{'|---' * (len(METRICS) + 2)}|")
    for path in arguments.treebanks:
        gold = arcspan.read(path)
        runs = {f"gold tokens, {order}": parser(gold, order=order) for order in ("o1", "o2sib", "o2g", "o3g")}
        text = "".join(format_text(sentence, number == 0) for number, sentence in enumerate(gold))
        runs["raw text, o3g"] = parser(text, order="o3g")
        for name, parsed in runs.items():
            scores = arcspan.evaluate(gold, parsed)
            print(f"| {path.parent.name} | {name} | {' | '.join(f'{scores[metric]:.2f}' for metric in METRICS)} |")


if __name__ == "__main__":
    main()
