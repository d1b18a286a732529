"""The rows of everything.py for files of trees, scores, pictures and grammars."""

import sys
from functools import cache, partial
from pathlib import Path

import everything_peers as peers
from everything_inputs import EXAMPLES, GrammarSample
from everything_rows import NOT_LONG, SIZES, Group, Peer, Row, command, each, peer_command, process

import arcspan
from arcspan.draw import picture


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


def grammars(inputs):
    load, alice = cache(arcspan.Grammar.load), inputs.scratch / "alice.pcfg"
    load(EXAMPLES / alice.name).save(alice)  # NLTK cannot read a comment after a rule.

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
