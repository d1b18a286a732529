"""However an input is cut, the output is that of the parser's own stream over the whole."""

import logging

import pytest
from corpus_samples import prose
from samples import conllu

import arcspan
from arcspan.corpus import parse_files, pieces
from arcspan.files import read_chunks
from arcspan.parser import Report

pytestmark = pytest.mark.usefixtures("small_pieces")

TREE = "(ROOT\n  (S (NP (NNS Owls))\n    (VP (VBP hoot) (NP (# #) (CD 5)))))"
LINES = prose(150, ["\n", "\r\n", "\r", "\n \n", "\n\ufeff"])
INPUTS = {
    "paragraphs": ("text", "\ufeff" + prose(200, [" ", "\n", "\r\n\r\n", "\n \n\n", "\u00a0\u2029", "\n\n\ufeff"])),
    "one paragraph": ("text", prose(300, [" ", " ", "\r\n"])),
    "blank at first": ("text", "\n" * 6000 + "Bees hum."),
    "a giant token": ("text", prose(20) + "Qx7" * 9000 + " " + prose(20)),
    "lines": ("lines", LINES),
    "tokens": ("tokens", LINES),
    "conllu": ("conllu", (conllu("1 We", "2 sang") + "# a\n\n" + conllu("1-2 ab", "1 a", "2 b").rstrip() + "\n") * 120),
    "ptb": ("ptb", f"{TREE}\n{TREE} " * 80),
    "ptb with comments": ("ptb", f"# a smile :)\n{TREE}\n# and (\n{TREE}\n" * 80),
}


def piece_count(parser, path, format):
    given = pieces.Input(lambda: read_chunks(path), format, "", "")
    return len(list(pieces.tasks_of(parser, [(0, given)], pieces.TASK_CHARACTERS)))


def check(parser, tmp_path, text, format, to="conllu", **options):
    (path := tmp_path / "in").write_bytes(text.encode())
    report = parse_files(path, tmp_path / "cut", model=parser, format=format, to=to, offsets=True, **options)
    whole = parser.stream(parser.split_file(path, format), Report(), **options)
    arcspan.write(whole, tmp_path / "whole", to, offsets=True)
    assert (tmp_path / "cut").read_bytes().splitlines() == (tmp_path / "whole").read_bytes().splitlines()
    assert piece_count(parser, path, format) > 1
    return report


@pytest.mark.parametrize("name", INPUTS)
def test_every_kind_of_input(parser, tmp_path, name):
    format, text = INPUTS[name]
    check(parser, tmp_path, text, format)


def test_json_lines_in_and_out(parser, tmp_path):
    check(parser, tmp_path, prose(150, [" ", "\n\n"]), "text", "jsonl")
    check(parser, tmp_path, (tmp_path / "cut").read_text(), "jsonl", "jsonl")


@pytest.mark.parametrize("options", [{"k_best": 3}, {"confidence": True}, {"to": "drawing", "k_best": 2}])
def test_options(parser, tmp_path, options):
    check(parser, tmp_path, prose(140, [" ", "\n\n"]), "text", **options)


def test_least_sure_is_over_all_the_pieces(parser, tmp_path, caplog):
    report = check(parser, tmp_path, LINES + "\n" + "la " * 2001, "tokens", least_sure=40, k_best=2)
    assert report.unparsed == 1
    assert len(set(caplog.messages)) == 1 and len(caplog.messages) == 2


def test_text_with_no_sentence_ends_is_cut_too(parser, tmp_path):
    text = "and of the " * 3000
    (tmp_path / "in").write_text(text)
    given = pieces.Input(lambda: [text], "text", "", "")
    cut = [piece for (piece,) in pieces.tasks_of(parser, [(0, given)], 300)]
    found = [
        [piece.offset + start for start in sentence.starts]
        for piece in cut
        for sentence in parser.split(piece.text)
        if piece.start <= sentence.starts[0] < piece.end
    ]
    assert len(cut) > 1
    assert found == [sentence.starts for sentence in parser.split(text)]


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("conllu", conllu("1 We", "2 sang") * 200 + "1\tbroken\n" + conllu("1 Go") * 400),
        ("conllu", "This is not CoNLL-U.\n" * 1000),
        ("ptb", f"{TREE}\n" * 100 + TREE[:-1] + f"\n{TREE}" * 200),
        ("ptb", f"{TREE}\r\n" * 100 + f"{TREE})\n" * 200),
        ("text", "Bees hum.\n\n" * 30 + "\0"),
    ],
    ids=["row", "wrong format", "unclosed", "closed twice", "NUL"],
)
def test_a_fault_has_its_file_and_line(parser, tmp_path, format, text):
    (path := tmp_path / "in").write_bytes(text.encode())
    with pytest.raises(arcspan.InputError) as whole:
        list(parser.split_file(path, format))
    with pytest.raises(arcspan.InputError) as cut:
        parse_files(path, tmp_path / "out", model=parser, format=format)
    assert str(cut.value) == str(whole.value)
    assert list(tmp_path.iterdir()) == [path]


def test_a_warning_has_the_sentences_final_id(parser, tmp_path, caplog):
    (path := tmp_path / "in.ptb").write_text(f"{TREE}\n" * 100 + f"(S {'(X la)' * 2001})")
    with caplog.at_level(logging.WARNING):
        parse_files([path, path], tmp_path / "out", model=parser)
    assert [message.split(": ")[:2] for message in caplog.messages] == [
        [f"{path}, line 301", f"sentence {number}-101"] for number in (1, 2)
    ]
    assert len({sentence.id for sentence in arcspan.read(tmp_path / "out")}) == 202


def test_small_files_share_a_task_and_keep_their_own_results(parser, tmp_path):
    texts = {"a.txt": "Bees hum.", "b.conllu": "1\tbroken", "c.txt": "", "d.conllu": conllu("1 We", "2 sang", "3 it")}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    paths, faults = [tmp_path / name for name in [*texts, "a.txt"]], []
    report = parse_files(paths, tmp_path / "out", model=parser, k_best=2, on_fault=faults.append)
    assert [fault.source for fault in faults] == [str(paths[1])]
    assert (report.sentences, report.words, report.faults) == (3, 9, faults)
    ids = [sentence.id for sentence in arcspan.read(tmp_path / "out")]
    assert ids == ["1-1", "1-1.rank2", "4-1", "4-1.rank2", "5-1", "5-1.rank2"]


def test_brackets_keep_a_line_for_a_sentence_that_is_not_parsed(tmp_path):
    (tmp_path / "train.ptb").write_text(f"{TREE}\n" * 3)
    model = arcspan.train([tmp_path / "train.ptb"], output=tmp_path / "m.arcspan", recipe="pcfg")
    text = "la " * 2001 + "\nOwls hoot # 5"
    assert parse_files(text=text, output=tmp_path / "out.ptb", model=model, format="tokens").unparsed == 1
    assert (tmp_path / "out.ptb").read_text().splitlines()[1:] == [str(arcspan.Tree.from_text(TREE))]
