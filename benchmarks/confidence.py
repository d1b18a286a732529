"""How good a model's probabilities, k-best lists and use of given tags are, and what they cost, on one core.

python benchmarks/confidence.py DEV.conllu [--model MODEL] [--order ORDER] [--crossing]
"""

import argparse
import time

import numpy as np
from harness import restart_on_one_core

BINS = 15
ROUNDS = 7


def calibration_error(said, right):
    """The mean gap between probability and accuracy, over bins of equal width."""
    bins = np.minimum(said * BINS, BINS - 1).astype(int)
    return np.abs(np.bincount(bins, said - right)).sum() / len(said)


def right_heads(gold, parsed):
    return sum(a == b for a, b in zip(gold.heads, parsed.heads))


def quality(parser, gold, options):
    import arcspan
    from arcspan.syntax.sentence import attributes

    words = [arcspan.Sentence.from_forms(sentence.forms) for sentence in gold]
    for blank, sentence in zip(words, gold):
        blank.multiwords = sentence.multiwords
    pairs = list(zip(gold.words, parser(words, confidence=True, **options).words, strict=True))
    for name, column, judged in (
        ("HeadProb", "head", pairs),
        ("LabelProb", "deprel", [(a, b) for a, b in pairs if a.head == b.head]),
        ("TagProb", "upos", pairs),
    ):
        said = np.array([float(attributes(word.misc)[name]) for _, word in judged])
        right = np.array([getattr(a, column) == getattr(b, column) for a, b in judged])
        yield f"Expected calibration error of {name}", f"{calibration_error(said, right):.4f}"
        if name == "HeadProb":
            surest = np.argsort(-said, kind="stable")[: int(0.7 * len(said))]
            yield "Right, of the surest 70% of heads", f"{right[surest].mean():.2%}"

    lists = []
    for sentence in parser(words, k_best=10, **options):
        lists += [[]] if sentence.comment("rank") == "1" else []
        lists[-1].append(sentence)
    counts = [[right_heads(one, tree) for tree in trees] for one, trees in zip(gold, lists, strict=True)]
    first, best = (100 * sum(map(pick, counts)) / len(pairs) for pick in (lambda found: found[0], max))
    yield "UAS of the first tree, and of the best of 10", f"{first:.2f}, {best:.2f}"
    scores = [arcspan.evaluate(gold, parser(gold, keep=keep, **options))["LAS"] for keep in ("", "upos,xpos,feats")]
    yield "LAS with predicted tags, and with gold tags kept", "{:.2f}, {:.2f}".format(*scores)


def cost(parser, gold, options):
    import arcspan

    text = "\n\n".join(sentence.text for sentence in gold)

    def seconds(more):
        started = time.process_time()
        arcspan.write(parser.stream(parser.split(text), **options, **more), "/dev/null", "conllu")
        return time.process_time() - started

    rounds = [[seconds(more) for more in ({}, {"confidence": True}, {"k_best": 10})] for _ in range(ROUNDS)]
    plain, confidence, k_best = map(min, zip(*rounds))
    yield "Microseconds a word, text to CoNLL-U", f"{plain / len(gold.words) * 1e6:.1f}"
    yield "Time with confidence, and with the 10 best", f"{confidence / plain:.2f}×, {k_best / plain:.2f}×"


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("dev")
    arguments.add_argument("--model")
    arguments.add_argument("--order")
    arguments.add_argument("--crossing", dest="projective", action="store_const", const=False)
    given = arguments.parse_args()
    restart_on_one_core()
    import gc

    import arcspan

    parser, gold = arcspan.load(given.model), arcspan.read(given.dev)
    gc.freeze()  # As the command does.
    print("| | |\n|---|---|")
    for measure in (quality, cost):
        for name, value in measure(parser, gold, {"order": given.order, "projective": given.projective}):
            print(f"| {name} | {value} |", flush=True)


if __name__ == "__main__":
    main()
