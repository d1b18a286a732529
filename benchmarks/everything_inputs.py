"""The inputs of everything.py: sentences that the bundled model was not trained or tuned on, in five shapes."""

import lzma
import random
import re
import tempfile
from collections import Counter
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path

from harness import UNSEEN_GENRES

import arcspan
from arcspan import Sentence, Tree
from arcspan.syntax.transforms import cleaned

SHAPES = ("one", "usual", "tenfold", "short", "long")
ONE_WORDS, SHORT_WORDS, LONG_WORDS = 20, 6, 500
EXAMPLES = Path(__file__).parents[1] / "examples"

_COLUMNS = ("forms", "lemmas", "upos", "xpos", "feats", "deprels", "deps", "misc", "starts", "ends")


def up_to(words, sentences):
    """The sentences, over again if need be, until they hold this many words."""
    chosen = []
    for sentence in cycle(sentences):
        if words <= 0:
            break
        chosen.append(sentence)
        words -= len(sentence)
    return chosen


def joined(sentences):
    """One sentence, in which the later roots hang on the first, and the trees stand side by side under an S."""
    whole = Sentence.from_forms([])
    for sentence in sentences:
        root = whole.heads.index(0) + 1 if 0 in whole.heads else 0
        whole.heads += [None if head is None else head + len(whole) if head else root for head in sentence.heads]
        for column in _COLUMNS:
            getattr(whole, column).extend(getattr(sentence, column))
    whole.deps = ["_"] * len(whole)
    if sentences[0].tree:
        whole.tree = Tree("ROOT", [Tree("S", [top for one in sentences for top in cleaned(one.tree).children])])
    return whole


def lengthened(sentences, count):
    """Sentences of 495 to 500 words, each joined from ordinary ones."""
    stream, long = cycle(sentences), []
    for _ in range(count):
        parts, room = [], LONG_WORDS
        while room > 5:
            if len(sentence := next(stream)) <= room:
                parts.append(sentence)
                room -= len(sentence)
        long.append(joined(parts))
    return long


def shaped(pool, shape, words):
    """The usual file is every tenth sentence of the tenfold one, so that both are the same kind of text."""
    if shape == "one":
        return [min(pool, key=lambda sentence: abs(len(sentence) - ONE_WORDS))]
    if shape == "short":
        return up_to(words // 2, [sentence for sentence in pool if len(sentence) <= SHORT_WORDS])
    if shape == "long":
        return lengthened(pool, max(1, words // 2 // LONG_WORDS))
    return up_to(10 * words, pool)[:: 1 if shape == "tenfold" else 10]


class Sample:
    """Some sentences, and the files made from them on first use."""

    def __init__(self, sentences, shape, inputs):
        self.sentences, self.shape, self.inputs = sentences, shape, inputs
        self.size = sum(map(len, sentences))
        self.folder = Path(tempfile.mkdtemp(dir=inputs.scratch))

    def file(self, format, sentences=None, name="gold"):
        path = self.folder / f"{name}.{format}"
        if not path.exists():
            if format in ("text", "lines"):
                lines = self.paragraphs if format == "text" else [one.text for one in self.sentences]
                path.write_text(("\n\n" if format == "text" else "\n").join(lines), "utf-8")
            else:
                arcspan.write(sentences or self.sentences, path, format)
        return path

    @cached_property
    def paragraphs(self):
        texts, step = [sentence.text for sentence in self.sentences], 1 if self.shape == "long" else 5
        return [" ".join(texts[start : start + step]) for start in range(0, len(texts), step)]

    @property
    def raw_format(self):
        """As running text, a long sentence would be cut where it was joined."""
        return "lines" if self.shape == "long" else "text"

    @cached_property
    def parsed(self):
        """The bundled model's analyses of the same words, in the same kind of tree."""
        has_trees = self.sentences[0].tree is not None
        words = [sentence.forms for sentence in self.sentences]
        parsed = self.inputs.parser(words, constituents=has_trees, dependencies=not has_trees, order="o1").sentences
        for found, gold in zip(parsed, self.sentences):
            found.multiwords = gold.multiwords
        return parsed

    def parsed_file(self, format):
        return self.file(format, self.parsed, "parsed")


class GrammarSample:
    """The PCFG of a sample's trees, spelled so that NLTK can read it too. Its size is in rules."""

    def __init__(self, sample):
        def spelled(child):
            if isinstance(child, str):
                return "'{}'".format(child.replace("'", "’"))
            return re.sub(r"\W", lambda match: f"x{ord(match[0])}", child.label)

        nodes = [node for sentence in sample.sentences for node in sentence.tree.subtrees()]
        rules = Counter((spelled(node), " ".join(map(spelled, node.children))) for node in nodes)
        totals = Counter(map(spelled, nodes))
        self.shape, self.size, self.path = sample.shape, len(rules), sample.folder / "grammar.pcfg"
        lines = (f"{left} -> {right} [{count / totals[left]:.15f}]\n" for (left, right), count in rules.items())
        self.path.write_text("".join(lines), "utf-8")


class Inputs:
    """Pools of sentences and models, each loaded when a row first needs it."""

    def __init__(self, arguments, scratch):
        self.arguments, self.data, self.scratch = arguments, arguments.data, scratch

    def sampler(self, pool):
        return lambda shape, words: Sample(shaped(getattr(self, pool), shape, words), shape, self)

    @cached_property
    def parser(self):
        return arcspan.load()

    @cached_property
    def nlp(self):
        from harness import load_spacy

        return load_spacy(self.arguments.spacy, Sample(self.raw[-200:], "usual", self).paragraphs)

    @cached_property
    def raw(self):
        genres = [self._unpacked(f"en_raw/{genre}.txt.xz").split("\n") for genre in UNSEEN_GENRES]
        turns = islice(zip(*genres), 800)
        sentences = list(self.parser.split("\n\n".join(line for turn in turns for line in turn)))
        for sentence in sentences:
            sentence.comments = [f"# text = {sentence.text}"]
        return _shuffled(sentences)

    @cached_property
    def dependencies(self):
        return self._treebanks("en_gum_nc/*.conllu.xz")

    @cached_property
    def brackets(self):
        """Without traces and function tags, which the peers would not leave out."""
        sentences = self._treebanks("en_masc/*.ptb.xz", "en_gum_nc/*.ptb.xz")
        for sentence in sentences:
            sentence.tree = cleaned(sentence.tree)
        return [one for one in sentences if len(one) > 1 and len(" ".join(one.forms).split()) == len(one)]

    @cached_property
    def up_to_30_words(self):
        return [sentence for sentence in self.dependencies if len(sentence) <= 30]

    @cached_property
    def commandtalk(self):
        text = (self.data / "commandtalk/commandtalk_sentences.txt").read_text("latin-1")
        return _shuffled([Sentence.from_forms(line.split()) for line in re.findall(r"^\d+ : (.*)", text, re.M)])

    @cached_property
    def commandtalk_path(self):
        path = self.scratch / "commandtalk.cfg"
        path.write_text(self._unpacked("commandtalk/commandtalk.cfg.xz", "latin-1"), "utf-8")
        return path

    def alice(self, shape, words):
        """Sentences of examples/alice.pcfg. The longer they are, the more ways their phrases can attach."""
        lengths = {"one": [11], "short": [3, 5], "long": [LONG_WORDS - 1]}.get(shape, [3, 5, 7, 9, 11, 13, 15])
        pool = [Sentence.from_forms(["Alice", "called", "Bob", *["from", "Cardiff"] * (n // 2 - 1)]) for n in lengths]
        return Sample(pool if shape in ("one", "long") else shaped(pool, shape, words), shape, self)

    def _treebanks(self, *patterns):
        paths = [path for pattern in patterns for path in sorted(self.data.glob(pattern))]
        return _shuffled([sentence for path in paths for sentence in arcspan.read(path)])

    def _unpacked(self, name, encoding="utf-8"):
        return lzma.decompress((self.data / name).read_bytes()).decode(encoding)


def _shuffled(sentences):
    random.Random(0).shuffle(sentences)
    return sentences
