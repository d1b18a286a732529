"""Any model's words a second on one core, in turns with spaCy: raw text to CoNLL-U, or to brackets if it has no heads.

python benchmarks/beside_spacy.py MODEL TREEBANK --spacy PATH [--words N] [--rounds N]
"""

import argparse
from functools import partial
from itertools import accumulate

from harness import best_seconds, load_spacy, restart_on_one_core, spacy_words

import arcspan


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("model", help="a file, or bundled")
    options.add_argument("treebank", help="whose text is parsed, ten sentences to a paragraph")
    options.add_argument("--spacy", required=True, help="the folder of en_core_web_sm")
    options.add_argument("--words", type=int, default=25_000)
    options.add_argument("--rounds", type=int, default=5, help="the best one counts")
    arguments = options.parse_args()
    restart_on_one_core()
    sentences = arcspan.read(arguments.treebank).sentences
    texts = [one.text for one, total in zip(sentences, accumulate(map(len, sentences))) if total <= arguments.words]
    paragraphs = [" ".join(texts[start : start + 10]) for start in range(0, len(texts), 10)]
    parser = arcspan.load(None if arguments.model == "bundled" else arguments.model)
    nlp = load_spacy(arguments.spacy, paragraphs[:20])
    parser(paragraphs[0])

    def ours():
        return [document.to_conllu() for document in parser.pipe(paragraphs)]

    taken = best_seconds({"arcspan": ours, "spaCy": partial(spacy_words, nlp, paragraphs)}, arguments.rounds)
    words = sum(len(sentence) for paragraph in paragraphs for sentence in parser.split(paragraph))
    print(f"{words / taken['arcspan']:,.0f} words a second: {taken['spaCy'] / taken['arcspan']:.2f} times spaCy")


if __name__ == "__main__":
    main()
