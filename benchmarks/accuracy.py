"""A model's dev scores, from gold tokens and from raw text. A file of brackets gets bracket scores.

python benchmarks/accuracy.py DATA/en_ewt/dev.conllu.xz DATA/en_masc/dev.ptb.xz... [--model MODEL] [--variants]
"""

import argparse
from pathlib import Path

import arcspan
from arcspan.formats.text import format_text

METRICS = ("Words", "Sentences", "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS", "Root", "CM", "F1")


def recased(gold, case):
    sentences = [sentence.copy() for sentence in gold]
    for sentence in sentences:
        sentence.forms = list(map(case, sentence.forms))
        sentence.multiwords = [token._replace(form=case(token.form)) for token in sentence.multiwords]
        sentence.comments = [line for line in sentence.comments if not line.startswith("# text")]
    return sentences


def runs(parser, gold, variants):
    """Each run's name, gold sentences and parsed ones."""
    if gold[0].tree:
        yield "gold words", gold, parser([sentence.forms for sentence in gold], constituents=True, dependencies=False)
        return
    yield "gold tokens", gold, parser(gold)
    for order in ("o1", "o2sib", "o2g", "o3g") if variants else ():
        yield f"gold tokens, {order}", gold, parser(gold, order=order)
    cases = {"raw text, lower case": str.lower, "raw text, capitals": str.upper} if variants else {}
    for name, typed in {"raw text": gold, **{name: recased(gold, case) for name, case in cases.items()}}.items():
        yield name, typed, parser("".join(format_text(sentence, number == 0) for number, sentence in enumerate(typed)))


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("treebanks", nargs="+", type=Path)
    options.add_argument("--model")
    options.add_argument("--variants", action="store_true", help="for the first treebank, each order and other cases")
    arguments = options.parse_args()
    parser = arcspan.load(arguments.model)
    print(f"| Treebank | Input | {' | '.join(METRICS)} |\n{'|---' * (len(METRICS) + 2)}|")
    for number, path in enumerate(arguments.treebanks):
        for name, gold, parsed in runs(parser, arcspan.read(path).sentences, arguments.variants and not number):
            scores = arcspan.evaluate(gold, parsed)
            cells = (f"{scores[metric]:.2f}" if metric in scores else "" for metric in METRICS)
            print(f"| {path.parent.name} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
