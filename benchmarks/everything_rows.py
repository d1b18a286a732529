"""The rows of everything.py. A row's two sides each turn a sample into the call that is timed."""

import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import everything_peers as peers
import numpy as np
from everything_inputs import EXAMPLES, SHAPES, GrammarSample
from harness import spacy_words

import arcspan
from arcspan.draw import picture

ORDERS = ("o1", "o2sib", "o2g", "o3g")
NOT_LONG = SHAPES[:-1]
SIZES = SHAPES[:3]


class Peer(NamedTuple):
    name: str
    prepare: Callable
    shapes: tuple = SHAPES


class Row(NamedTuple):
    name: str
    prepare: Callable
    peer: Peer | None = None
    shapes: tuple = SHAPES

    @property
    def is_command(self):
        return self.name.startswith("`arcspan ")


class Group(NamedTuple):
    """Rows that take turns on the same samples. A peer that they share runs once a turn."""

    sampler: Callable
    words: int
    rows: list
    unit: str = "words"


def process(*arguments):
    return partial(
        subprocess.run, list(map(str, arguments)), check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )


def command(*arguments, python=sys.executable):
    return process(python, "-m", "arcspan", *arguments)


def peer_command(*arguments):
    return process(sys.executable, peers.__file__, *arguments)


def each(call, items):
    return lambda: [call(item) for item in items]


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


def formats(inputs):
    def read(format):
        return lambda s: partial(arcspan.read, s.file(format), format)

    def write(format):
        return lambda s: partial(arcspan.write, s.sentences, s.folder / "output", format)

    def convert(source, to):
        return lambda s: command("convert", s.file(source), "--to", to)

    def peer(name, function, source):
        return Peer(name, lambda s: peer_command(function, s.file(source)))

    def conllu_write(s):
        return partial(peers.conllu_write, peers.conllu_read(s.file("conllu")), s.folder / "output")

    def nltk_write(s):
        return partial(peers.nltk_write, peers.nltk_read(s.file("ptb")), s.folder / "output")

    def transform(method, theirs):
        nltk = Peer("NLTK", lambda s: partial(peers.nltk_transformed, peers.nltk_read(s.file("ptb")), theirs))
        return Row(f"`tree.{method}`", lambda s: each(lambda one: getattr(one.tree, method)(), s.sentences), nltk)

    conllu_read = Peer("`conllu`", lambda s: partial(peers.conllu_read, s.file("conllu")))
    rows = [
        Row("`read`, conllu", read("conllu"), conllu_read),
        *(Row(f"`read`, {format}", read(format)) for format in ("jsonl", "tokens")),
        Row("`write`, conllu", write("conllu"), Peer("`conllu`", conllu_write)),
        *(Row(f"`write`, {format}", write(format)) for format in ("jsonl", "text", "tokens")),
        Row(
            "`arcspan convert`, conllu to conllu",
            convert("conllu", "conllu"),
            peer("`conllu`", "conllu_copy", "conllu"),
        ),
        Row("`arcspan convert`, conllu to jsonl", convert("conllu", "jsonl")),
        Row("`arcspan info`, conllu", lambda s: command("info", s.file("conllu"))),
    ]
    yield Group(inputs.sampler("dependencies"), 15_000, rows)
    rows = [
        Row("`read`, ptb", read("ptb"), Peer("NLTK", lambda s: partial(peers.nltk_read, s.file("ptb")))),
        Row("`write`, ptb", write("ptb"), Peer("NLTK", nltk_write)),
        transform("binarise", "chomsky_normal_form"),
        transform("collapse_unary", "collapse_unary"),
        Row("`arcspan convert`, ptb to ptb", convert("ptb", "ptb"), peer("NLTK", "nltk_copy", "ptb")),
        Row("`arcspan convert`, ptb to conllu", convert("ptb", "conllu")),
        Row("`arcspan info`, ptb", lambda s: command("info", s.file("ptb"))),
    ]
    yield Group(inputs.sampler("brackets"), 7500, rows)


def evaluation(inputs):
    def rows(kind, format, peer_name, scores, peer_line):
        def files(s):
            return s.file(format), s.parsed_file(format)

        def evaluate(s, with_tables=False):
            tables = {"details": True, "against": s.file(format)} if with_tables else {}
            return partial(arcspan.evaluate, *files(s), **tables)

        peer = Peer(peer_name, lambda s: partial(scores, *files(s)))
        called = Peer(peer_name, lambda s: peer_line(*files(s)))
        return [
            Row(f"`evaluate`, {kind}", evaluate, peer),
            Row(f"`evaluate`, {kind}, with details and bootstrap", partial(evaluate, with_tables=True)),
            Row(f"`arcspan evaluate`, {kind}", lambda s: command("evaluate", *files(s)), called),
        ]

    udeval = partial(process, Path(sys.executable).with_name("udeval"), "-v")
    yield Group(inputs.sampler("dependencies"), 7500, rows("conllu", "conllu", "`udeval`", peers.udeval_scores, udeval))
    evalb = partial(peer_command, "evalb_scores")
    yield Group(inputs.sampler("brackets"), 5000, rows("ptb", "ptb", "PYEVALB", peers.evalb_scores, evalb))


def drawing(inputs):
    def draw(style):
        """An SVG holds few sentences, so each gets its own."""
        return lambda s: each(partial(picture, style=style), s.sentences if style == "svg" else [s.sentences])

    def displacy(page):
        def prepare(s):
            return partial(peers.displacy_pictures, peers.displacy_input(peers.conllu_read(s.file("conllu"))), page)

        return Peer("displaCy", prepare)

    def nltk(style):
        return Peer("NLTK", lambda s: partial(peers.nltk_pictures, peers.nltk_read(s.file("ptb")), style))

    def draw_command(format, style):
        return lambda s: command("draw", s.file(format), "--to", style)

    displacy_command = Peer("displaCy", lambda s: peer_command("displacy_draw", s.file("conllu")))
    rows = [
        Row("`picture`, dependencies, text", draw("text")),
        Row("`picture`, dependencies, svg", draw("svg"), displacy(page=False)),
        Row("`picture`, dependencies, html", draw("html"), displacy(page=True)),
        Row("`picture`, dependencies, latex", draw("latex")),
        Row("`picture`, differences, html", lambda s: partial(picture, s.parsed, "html", against=s.sentences)),
        Row("`arcspan draw`, dependencies, html", draw_command("conllu", "html"), displacy_command),
    ]
    yield Group(inputs.sampler("dependencies"), 3000, rows)
    nltk_command = Peer("NLTK", lambda s: peer_command("nltk_draw", s.file("ptb"), "text"))
    rows = [
        *(Row(f"`picture`, constituents, {style}", draw(style), nltk(style)) for style in ("text", "svg", "latex")),
        Row("`picture`, constituents, html", draw("html")),
        Row("`arcspan draw`, constituents, text", draw_command("ptb", "text"), nltk_command),
    ]
    yield Group(inputs.sampler("brackets"), 1000, rows)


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
    yield Group(inputs.sampler("up_to_30_words"), 500, rows)


def grammars(inputs):
    load, alice = cache(arcspan.Grammar.load), EXAMPLES / "alice.pcfg"

    def ask(path, question):
        return lambda s: each(lambda one: question(load(path()).parse(one.forms)), s.sentences)

    def nltk(path, kind, name, shapes=NOT_LONG):
        @cache
        def parser():
            import nltk

            return getattr(nltk, name)(peers.nltk_grammar(path(), kind))

        return Peer("NLTK", lambda s: partial(peers.nltk_trees, parser(), [one.forms for one in s.sentences]), shapes)

    def fresh(method):
        """Of a grammar that has worked nothing out yet."""

        def prepare(s):
            grammar = load(s.path)
            return lambda: method(arcspan.Grammar(grammar.rules, grammar.start))

        return prepare

    def commandtalk():
        return inputs.commandtalk_path

    def small():
        return alice

    left_corner = nltk(commandtalk, "CFG", "LeftCornerChartParser")
    rows = [
        Row("`chart.count`, CommandTalk", ask(commandtalk, lambda chart: chart.count()), left_corner, NOT_LONG),
        Row("`chart.trees`, CommandTalk", ask(commandtalk, lambda chart: list(chart.trees())), left_corner, NOT_LONG),
    ]
    yield Group(inputs.sampler("commandtalk"), 100, rows)
    viterbi = Peer(
        "NLTK", lambda s: peer_command("nltk_parse", alice, "PCFG", "ViterbiParser", s.file("tokens")), NOT_LONG
    )
    inside = nltk(small, "PCFG", "InsideChartParser")
    rows = [
        Row("`chart.best`, 10 rules", ask(small, lambda chart: chart.best()), nltk(small, "PCFG", "ViterbiParser")),
        Row("`chart.log_prob`, 10 rules", ask(small, lambda chart: chart.log_prob), inside),
        Row("`chart.trees`, 10 rules, 10 best", ask(small, lambda chart: list(zip(range(10), chart.trees()))), inside),
        Row("`chart.draw`, 10 rules", ask(small, lambda chart: chart.draw()), shapes=NOT_LONG),
        Row("`arcspan grammar parse`", lambda s: command("grammar", "parse", alice, s.file("tokens")), viterbi),
    ]
    yield Group(inputs.alice, 300, rows)
    loading = Peer("NLTK", lambda s: partial(peers.nltk_grammar, s.path))
    rows = [
        Row("`Grammar.load`", lambda s: partial(arcspan.Grammar.load, s.path), loading, SIZES),
        Row("`Grammar(rules)` and its first parse", fresh(lambda grammar: grammar.parse("the").best()), shapes=SIZES),
        Row("`grammar.to_text`", lambda s: load(s.path).to_text, shapes=SIZES),
        Row("`grammar.to_cnf`", fresh(arcspan.Grammar.to_cnf), shapes=SIZES),
        *(
            Row(f"`arcspan grammar {name}`", lambda s, name=name: command("grammar", name, s.path), shapes=SIZES)
            for name in ("check", "cnf", "generate")
        ),
    ]
    yield Group(lambda *size: GrammarSample(inputs.sampler("brackets")(*size)), 7500, rows, "rules")
    induce = Peer("NLTK", lambda s: peer_command("nltk_estimate", s.file("ptb")))
    rows = [
        Row("`arcspan grammar estimate`", lambda s: command("grammar", "estimate", s.file("ptb")), induce),
        Row("`arcspan grammar rules`", lambda s: command("grammar", "rules", s.file("ptb"), "--symbol", "ROOT")),
    ]
    yield Group(inputs.sampler("brackets"), 7500, rows)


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


SECTIONS = (parsing, formats, evaluation, drawing, decoding, grammars, training, start_up)
