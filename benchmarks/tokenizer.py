"""Train a tokenizer alone, score it on the first treebank's dev text, and time it on English paragraphs.

python benchmarks/tokenizer.py DATA en_ewt+en_gum zh_gsd en_craft
"""

import sys
import unicodedata
import zlib
from pathlib import Path

from harness import best_seconds, raw_paragraphs, restart_on_one_core

import arcspan
from arcspan.formats.text import paragraphs
from arcspan.stages.tokenizer import Tokenizer
from arcspan.syntax.sentence import Sentence
from arcspan.training.raw_text import as_typed, paragraphs_of
from arcspan.training.tokenizer import train_tokenizer

SPELLINGS = {
    "as typed": str,
    "lower case": str.lower,
    "capitals": str.upper,
    "decomposed, curly": lambda text: unicodedata.normalize("NFD", text).replace("'", "’").replace('"', "”"),
}


def read(folder, part):
    return arcspan.read(min(folder.glob(f"{part}.*.xz"))).sentences  # CoNLL-U sorts before brackets.


def split(tokenizer, texts):
    return (sentence for text in texts for sentence in tokenizer.split_text(paragraphs([text])))


def scores(tokenizer, dev, respell):
    gold = []
    for sentence in map(as_typed, dev):
        gold.append(Sentence.from_forms(list(map(respell, sentence.forms))))
        gold[-1].multiwords = [token._replace(form=respell(token.form)) for token in sentence.multiwords]
    found = list(split(tokenizer, (respell(paragraph.text) for paragraph in paragraphs_of(dev))))
    for sentence in [*gold, *found]:
        sentence.heads = [0, *[1] * (len(sentence) - 1)]
    return arcspan.evaluate(gold, found)


def report(data, names):
    model = train_tokenizer([read(data / name, "train") for name in names], epochs=5, seed=1)
    tokenizer, dev = Tokenizer(*model), read(data / names[0], "dev")
    print(f"{'+'.join(names)}: {sum(len(zlib.compress(array)) for array in model.arrays.values()) / 1e6:.2f} MB")
    for spelling, respell in SPELLINGS.items():
        found = scores(tokenizer, dev, respell)
        print(f"  {spelling}: words {found['Words']:.2f}, sentences {found['Sentences']:.2f}")
    if names[0].startswith("en_"):
        texts = raw_paragraphs(data, 100_000)
        work = {"split": lambda: sum(map(len, split(tokenizer, texts)))}
        print(f"  {best_seconds(work, 7)['split'] / work['split']() * 1e6:.2f} microseconds a word")


if __name__ == "__main__":
    restart_on_one_core()
    for joined in sys.argv[2:]:
        report(Path(sys.argv[1]), joined.split("+"))
