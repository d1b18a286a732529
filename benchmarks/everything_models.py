"""The rows of everything.py for models, their training, and `decode`."""

import sys
from functools import cache, partial

import everything_peers as peers
import numpy as np
from everything_rows import NOT_LONG, SIZES, Group, Peer, Row, command, each, peer_command
from harness import spacy_words

import arcspan

ORDERS = ("o1", "o2sib", "o2g", "o3g")


def parsing(inputs):
    def parse(source=None, to="conllu", model=None, **options):
        """From a file to a file."""

        def prepare(s):
            format, parser = source or s.raw_format, load(model) if model else inputs.parser
            files = s.file(format), s.folder / "output"
            return partial(arcspan.parse_files, *files, model=parser, format=format, to=to, jobs=1, **options)

        return prepare

    def piped(s):
        return lambda: [one.to_conllu() for one in inputs.parser.pipe(s.paragraphs, format=s.raw_format)]

    def called(s):
        return each(lambda text: inputs.parser(text, format=s.raw_format).to_conllu(), s.paragraphs)

    def parse_command(s):
        return command("parse", s.file(s.raw_format), "--from", s.raw_format, "--jobs", 1)

    load, given = cache(arcspan.load), inputs.arguments
    spacy = Peer("spaCy", lambda s: partial(spacy_words, inputs.nlp, s.paragraphs))
    rows = [
        Row("`parser.pipe`, text to CoNLL-U", piped, spacy),
        Row("`parser(text)`, a paragraph a call", called, Peer("spaCy", lambda s: each(inputs.nlp, s.paragraphs))),
        *(Row(f"`parse_files`, {order}", parse(order=order), spacy) for order in ORDERS),
        Row("`parse_files`, crossing arcs", parse(projective=False), spacy),
        *(Row(f"`parse_files` from {source}", parse(source), spacy) for source in ("lines", "tokens", "conllu")),
        *(Row(f"`parse_files` to {to}", parse(to=to), spacy) for to in ("ptb", "jsonl", "drawing")),
        Row("`parse_files`, both kinds of tree", parse(constituents=True), spacy),
        Row("`parse_files`, confidence", parse(confidence=True), spacy),
        Row("`parse_files`, 10 best", parse(k_best=10)),
        Row("`parser.split`", lambda s: lambda: list(inputs.parser.split_file(s.file(s.raw_format), s.raw_format))),
    ]
    yield Group(inputs.sampler("raw"), 3000, rows)
    spacy = Peer("spaCy", lambda s: peer_command("spacy_parse", given.spacy, inputs.nlp.batch_size, s.file("text")))
    yield Group(inputs.sampler("raw"), 7000, [Row("`arcspan parse`", parse_command, spacy)])
    for name, words, to in ("accurate", 400, "conllu"), ("pcfg", 1000, "ptb"), ("lexicalised", 500, "ptb"):
        if model := getattr(given, name):
            yield Group(inputs.sampler("raw"), words, [Row(f"The `{name}` recipe's model", parse(None, to, model))])
    if given.paper:

        def udpipe_parse(s):
            import udpipe_peer

            return partial(udpipe_peer.load(given.udpipe), peers.text_of(s.file("conllu")))

        udpipe = given.udpipe and Peer("UDPipe 1", udpipe_parse)
        paper = partial(parse, "conllu", model=given.paper, keep="upos,xpos,feats,lemma")
        rows = [Row(f"The `paper` recipe's model, {order}", paper(order=order), udpipe) for order in ("o1", "o3g")]
        yield Group(inputs.sampler("dependencies"), 2000, rows)


def decoding(inputs):
    @cache
    def scores(length, axes):
        return np.random.default_rng(length).normal(size=(length + 1,) * axes)

    def decode(question, axes=(2,), **options):
        def prepare(s):
            tables = [[count and scores(len(sentence), count) for count in axes] for sentence in s.sentences]
            return each(lambda one: question(arcspan.decode(*one, **options)), tables)

        return prepare

    questions = {"best": lambda t: t.best(), "10 best": lambda t: t.k_best(10), "marginals": lambda t: t.marginals()}
    rows = [
        Row(f"`decode`, o1, {kind}, {name}", decode(question, projective=kind == "projective"))
        for kind in ("projective", "crossing")
        for name, question in questions.items()
    ]
    for order, axes in ("o2sib", (2, 3)), ("o2g", (2, None, 3)), ("o3g", (2, 3, 3, 4)):
        rows.append(Row(f"`decode`, {order}, best", decode(questions["best"], axes), shapes=NOT_LONG))
    yield Group(inputs.sampler("up_to_30_words"), 1000, rows)


def training(inputs):
    def train(recipe, format, *settings, python=sys.executable):
        def prepare(s):
            dev = inputs.sampler("brackets" if format == "ptb" else "dependencies")("one", 0).file(format)
            options = [f"--set={setting}" for setting in settings]
            files = s.file(format), "--dev", dev, "-o", s.folder / "model.arcspan"
            return command("train", *files, "--recipe", recipe, *options, python=python)

        return prepare

    rows = [Row(f"`arcspan train`, {name}", train(name, "ptb"), shapes=SIZES) for name in ("pcfg", "lexicalised")]
    yield Group(inputs.sampler("brackets"), 5000, rows)
    if python := inputs.arguments.train_python:
        fast = train("fast", "conllu", "epochs=1", python=python)
        yield Group(inputs.sampler("dependencies"), 3000, [Row("`arcspan train`, fast, 1 epoch", fast, shapes=SIZES)])


def start_up(inputs):
    lines = ["--version", "--help", "parse --help", "train --help", "serve --help", "info"]
    rows = [Row(f"`arcspan {line}`", lambda s, line=line: command(*line.split()), shapes=("one",)) for line in lines]
    for name in ("fast", "accurate", "paper", "pcfg", "lexicalised"):
        if (path := getattr(inputs.arguments, name, None)) or name == "fast":
            rows.append(Row(f"`load`, {name}", lambda s, path=path: partial(arcspan.load, path), shapes=("one",)))
    yield Group(inputs.alice, 0, rows)
