"""Just past the edge of each limit in docs/formats.md that its own part's tests do not reach."""

import asyncio
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from samples import conllu

import arcspan
from arcspan import Grammar, InputError, LimitError, OptionError, Sentence, Tree
from arcspan.chart import first_order
from arcspan.formats.text import Passage
from arcspan.grammar import cnf, compiled, markov, rules
from arcspan.stages import constituents, tokenizer
from arcspan.training.grammars import train_grammar
from arcspan.training.recipe import load_recipe
from arcspan.training.treebanks import read_checked
from arcspan.training.vectors import read_vectors

STONES = "N -> N N | 'stone'"


@pytest.mark.parametrize("format", ["lines", "tokens"])
def test_characters_in_a_line(parser, format):
    assert len(list(parser.split("Go\n" + "a" * 1_000_000 + "\r\n", format))) == 2
    with pytest.raises(LimitError, match=r"line 2: .* 1,000,000 characters .* --from text"):
        list(parser.split("Go\n" + "a" * 1_000_001, format))


def test_an_endless_line_is_refused_before_it_is_read_to_the_end(parser, monkeypatch):
    chunks = iter(["Go\n", *["la " * 10_000] * 1000])
    monkeypatch.setattr("arcspan.corpus.read_chunks", lambda *_: chunks)
    with pytest.raises(LimitError, match=r"in\.txt, line 2"):
        arcspan.parse_files("in.txt", model=parser, format="lines")
    assert len(list(chunks)) > 900


def test_characters_in_a_sentence(parser, monkeypatch):
    monkeypatch.setattr(tokenizer, "MAX_SENTENCE_CHARACTERS", 300_000)
    assert len(list(parser.split("a" * 300_000 + "\n\n" + "b" * 300_000))) == 2
    with pytest.raises(LimitError, match=r"begins 'a+' has no end in 300,000"):
        list(parser.split("a" * 300_001))


@pytest.mark.parametrize("filler", ["x", " "])
def test_an_endless_sentence_is_refused_before_it_is_read_to_the_end(parser, monkeypatch, filler):
    monkeypatch.setattr(tokenizer, "MAX_SENTENCE_CHARACTERS", 50_000)
    passages = (Passage(filler * 1000 if n else "G" * 1000, 1000 * n, is_complete=False) for n in range(100))
    with pytest.raises(LimitError):
        list(parser._tokenizer.split_text(passages))
    assert len(list(passages)) >= 48


def test_k_best(parser):
    assert len(parser([["Go"]], k_best=1000)) == 1
    with pytest.raises(OptionError, match="at most 1,000"):
        parser([["Go"]], k_best=1001)


def test_spans_that_are_weighed():
    scores = np.random.default_rng(0).normal(size=(1, 41, 41)).astype(np.float32)
    assert constituents.likely_spans(scores, np.array([40], np.int32), 1).sum() <= 12 * 41 + 1 + 2 * 40 < 40 * 41 / 2


def test_edges_in_decode(monkeypatch):
    monkeypatch.setattr(first_order, "MAX_EDGES", 1000)
    with pytest.raises(LimitError, match="1,000 edges"):
        arcspan.decode(np.zeros((21, 21)), grandparent=np.zeros((21, 21, 21))).best()


def test_a_score_in_decode():
    with pytest.raises(InputError):
        arcspan.decode(np.full((3, 3), 1.1e300))


def test_size_of_a_model(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.arcspan", "w") as archive:
        archive.writestr("manifest.json", "{}")
        archive.getinfo("manifest.json").file_size = (4 << 30) + 1
    with pytest.raises(arcspan.ModelError, match="over 4 GB"):
        arcspan.load(tmp_path / "big.arcspan")


def test_nodes_and_characters_in_a_picture():
    assert ["…" in Tree.from_text(f"(X {'a' * length})").draw() for length in (80, 81)] == [False, True]
    with pytest.raises(LimitError, match="20,000 nodes"):
        Tree.from_text("(X " * 20_000 + "la" + ")" * 20_000).draw()


def test_words_and_splits_for_a_grammar():
    with pytest.raises(LimitError, match=r"2,001 words .* 2,000"):
        Grammar.from_text(STONES).parse(["stone"] * 2001)
    pairs = Grammar.from_text("".join(f"N -> N A{n}\nA{n} -> 'a'\n" for n in range(80)) + "N -> 'a'")
    with pytest.raises(LimitError, match=r"1,958 words .* 1,957"):
        pairs.parse(["a"] * 1958)


def test_entries_in_a_drawn_chart():
    grammar = Grammar.from_text(STONES + "".join(f"\nA{n} -> N" for n in range(10)))
    with pytest.raises(LimitError, match="20,000 entries"):
        grammar.parse(["stone"] * 60).draw()


def test_a_cycle_in_a_grammar():
    long = "".join(f"A{n} -> A{(n + 1) % 4001} [0.5] | 'a' [0.5]\n" for n in range(4001))
    with pytest.raises(LimitError, match=r"4,001 symbols .* 4,000"):
        Grammar.from_text(long).parse("a").log_prob  # noqa: B018
    faint = "".join(f"A{n} -> A{(n + 1) % 3} [1e-200] | 'a' [1]\n" for n in range(3))
    with pytest.raises(LimitError, match="1e-308"):
        Grammar.from_text(faint).parse("a").log_prob  # noqa: B018
    with pytest.raises(LimitError, match=r"normal form .* 1e-308"):
        Grammar.from_text("S -> A [1e-200] | 's' [1]\nA -> 'a' [1e-200] | 'b' [1]").to_cnf()


def test_tries_for_a_random_sentence():
    with pytest.raises(LimitError, match="1,000 tries"):
        Grammar.from_text("S -> a b c").generate(0, max_words=2)


@pytest.mark.parametrize(
    ("module", "name", "use"),
    [
        (rules, "MAX_TREE_NODES", lambda grammar: grammar.parse(["stone"] * 6).best()),
        (compiled, "MAX_COUNT_WORK", lambda grammar: grammar.parse(["stone"] * 40).count()),
        (cnf, "MAX_CNF_RULES", Grammar.to_cnf),
    ],
)
def test_limits_of_a_grammar_that_are_slow_to_reach(monkeypatch, module, name, use):
    grammar = Grammar.from_text(STONES + "".join(f" | 'w{n}'" for n in range(10)))
    use(grammar)
    monkeypatch.setattr(module, name, 10)
    with pytest.raises(LimitError):
        use(grammar)


def test_labels_and_states_of_a_treebank_grammar(monkeypatch):
    sentences = [Sentence.from_forms(["a"]) for _ in range(1000)]
    for number, sentence in enumerate(sentences):
        sentence.tree = Tree.from_text(f"(L{number} (T a))")
    with pytest.raises(InputError, match="1,001 labels"):
        train_grammar(sentences, load_recipe("pcfg"))
    monkeypatch.setattr(markov, "MAX_MOVES", 100)
    with pytest.raises(InputError, match="lower markov_order"):
        train_grammar(sentences[:10], load_recipe("pcfg"))


def test_words_in_a_sentence_to_train_on(tmp_path, caplog):
    chains = [conllu(*(f"{word + 1} la {word} dep" for word in range(length))) for length in (2000, 2001)]
    (tmp_path / "train.conllu").write_text("".join(chains))
    assert list(map(len, read_checked(tmp_path / "train.conllu", "utf-8").sentences)) == [2000]
    assert "left out" in caplog.text


def test_words_in_a_sentence_for_a_teacher():
    teaching = pytest.importorskip("arcspan.training.teaching")
    raw = [Sentence.from_forms(["la"] * length) for length in (150, 151)]
    assert list(map(len, teaching.distinct_sentences(raw, []))) == [150]


@pytest.mark.parametrize(("setting", "most"), [("width", 4096), ("blocks", 48), ("epochs", 1_000_000)])
def test_settings_of_a_recipe(setting, most):
    assert getattr(load_recipe("fast", {setting: most}), setting) == most
    with pytest.raises(OptionError, match=f"<= {most}"):
        load_recipe("fast", {setting: most + 1})


def test_a_word_among_binary_vectors(tmp_path):
    (tmp_path / "w.bin").write_bytes(b"1 1\n" + b"a" * 10_001 + b" " + bytes(4))
    with pytest.raises(InputError, match="damaged"):
        read_vectors(tmp_path / "w.bin", ["a"], 1)


def test_a_grammar_for_the_server():
    pydantic = pytest.importorskip("pydantic")
    pytest.importorskip("fastapi")
    from arcspan.server.grammars import GrammarRequest, grammar_reply

    for fields in ({"text": "a" * 10_001}, {"text": "stone", "k_best": 51}):
        with pytest.raises(pydantic.ValidationError):
            GrammarRequest(grammar=STONES, **fields)
    doubling = "".join(f"E{level} -> E{level + 1} E{level + 1}\n" for level in range(12)) + "E12 ->"
    with pytest.raises(LimitError, match="5,000 nodes"):
        grammar_reply(GrammarRequest(grammar=doubling, text=""))


def test_requests_that_wait_in_the_server(monkeypatch):
    pytest.importorskip("fastapi")
    from arcspan.server import parsing, workers
    from arcspan.server.settings import Settings

    async def refusals(requests):
        replies = await asyncio.gather(*requests, return_exceptions=True)
        return [reply.status_code for reply in replies if reply != b""]

    async def too_many():
        heavy = workers.Workers(time.sleep, 0, 1, 60)
        assert await refusals(heavy.run(0) for _ in range(1 + 32 + 1)) == [503]
        light = parsing.Parsing(arcspan.load(Path(__file__).parent / "saved" / "format1-fast.arcspan"), Settings())
        assert await refusals(light.run(None, 1) for _ in range(2001)) == [503]

    monkeypatch.setattr(workers._Worker, "run", lambda *_: b"")
    monkeypatch.setattr(parsing.Parsing, "_replies", lambda _, jobs: [b""] * len(jobs))
    asyncio.run(too_many())
