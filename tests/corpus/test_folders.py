import gzip
from pathlib import Path

import pytest

import arcspan
from arcspan.corpus import parse_files

OTHER_MODEL = Path(__file__).parents[1] / "saved/format1-fast.arcspan"


@pytest.fixture(autouse=True)
def texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in/b/.hidden").mkdir(parents=True)
    Path("in/b/.hidden/x.txt").write_text("Not me.")
    Path("in/b/loop").symlink_to("..")
    Path("in/c.txt").write_text("Owls hoot.")
    Path("in/b/part.1").write_text("Bees hum.")
    Path("in/a.txt.gz").write_bytes(gzip.compress(b"Geese fly."))


def outputs():
    return {str(path): [s.text for s in arcspan.read(path)] for path in Path("out").rglob("[!.]*.*")}


def test_a_folder_to_a_file_keeps_order(parser):
    parse_files("in", "all.conllu", model=parser)
    assert [(s.comment("newdoc id"), s.id) for s in arcspan.read("all.conllu")] == [
        ("in/a.txt.gz", "1-1"),
        ("in/b/part.1", "2-1"),
        ("in/c.txt", "3-1"),
    ]


def test_each_output_is_that_of_its_input_alone(parser):
    parse_files("in", "out", model=parser)
    assert outputs() == {
        "out/a.conllu": ["Geese fly."],
        "out/b/part.1.conllu": ["Bees hum."],
        "out/c.conllu": ["Owls hoot."],
    }
    parse_files("in/c.txt", "alone.conllu", model=parser)
    assert Path("out/c.conllu").read_bytes() == Path("alone.conllu").read_bytes()


def test_a_second_run_skips_only_what_would_be_the_same(parser):
    def skipped(model=parser, **options):
        return parse_files("in", "out", model=model, **options).skipped

    assert [skipped(), skipped(model=None, jobs=2)] == [0, 3]
    Path("in/c.txt").write_text("Owls howl.")
    Path("out/a.conllu").unlink()
    assert skipped() == 1
    assert outputs()["out/c.conllu"] == ["Owls howl."]
    assert [skipped(order="o1"), skipped(order="o1"), skipped(offsets=True), skipped()] == [0, 3, 0, 0]
    with Path("out/.arcspan-finished").open("a") as record:
        record.write('\n["cut sho')
    assert [skipped(), skipped(model=OTHER_MODEL), skipped(model=OTHER_MODEL)] == [3, 0, 3]


def test_a_file_with_a_fault_keeps_its_old_output_and_is_tried_again(parser):
    parse_files("in", "out", model=parser)
    Path("in/c.txt").write_bytes(b"caf\xe9")
    for _ in range(2):
        report = parse_files("in", "out", model=parser)
        assert (report.skipped, [fault.source for fault in report.faults]) == (2, ["in/c.txt"])
    assert outputs()["out/c.conllu"] == ["Owls hoot."]


def test_a_file_with_an_unparsed_sentence_is_reported_again(parser):
    Path("in/c.txt").write_text("la " * 2001)
    assert [parse_files("in", "out", model=parser, format="tokens").unparsed for _ in range(2)] == [1, 1]


@pytest.mark.parametrize(
    ("inputs", "output", "options", "message"),
    [
        ("in", "in", {}, "in the input folder"),
        ("in", "in/new/", {}, "in the input folder"),
        ("in", "link/all.conllu", {}, "in the input folder"),
        ("in/c.txt", "in", {"to": "drawing"}, "is an input too"),
        (["in/c.txt", "c.md"], "out/", {}, "would both go to out/c.conllu"),
        ("-", "out/", {}, "standard input"),
        ("in", "out", {"least_sure": 2}, "not a folder"),
        ("in/c.txt", "c.svg", {}, "arcspan draw"),
        ("in/c.txt", "c.png", {}, "arcspan draw"),
    ],
)
def test_nothing_is_written_over_or_among_the_inputs(parser, inputs, output, options, message):
    Path("link").symlink_to("in")
    before = set(Path().rglob("*"))
    with pytest.raises(arcspan.OptionError, match=message):
        parse_files(inputs, output, model=parser, **options)
    assert set(Path().rglob("*")) == before


def test_a_file_that_no_run_wrote_is_not_replaced(parser):
    Path("in/c.conllu").write_text("Corrected by hand.")
    for given, to in (("in/c.txt", "conllu"), ("in/c.conllu", "drawing")):
        with pytest.raises(arcspan.OptionError, match="no run into this folder wrote it"):
            parse_files(given, "in", model=parser, to=to)
    assert [Path(name).read_text() for name in ("in/c.txt", "in/c.conllu")] == ["Owls hoot.", "Corrected by hand."]


def test_a_file_is_not_replaced_by_a_name_that_ends_in_a_slash(parser):
    Path("out").write_text("old")
    with pytest.raises(arcspan.ArcspanError, match="out: cannot be written"):
        parse_files("in/c.txt", "out/", model=parser)
    assert Path("out").read_text() == "old"


def test_redirected_output_is_not_read_back(parser, monkeypatch):
    with (
        Path("in/z.conllu").open("w") as redirected,
        pytest.raises(arcspan.OptionError, match=r"z\.conllu is an input"),
    ):
        monkeypatch.setattr("sys.stdout", redirected)
        parse_files("in", model=parser)


def test_a_name_that_the_system_refuses(parser):
    with pytest.raises(arcspan.ArcspanError, match="cannot be written"):
        parse_files("in", "x" * 300 + ".conllu", model=parser)


def test_an_empty_folder_is_named(parser):
    Path("empty").mkdir()
    with pytest.raises(arcspan.InputError, match="empty: the folder holds no files"):
        parse_files("empty", "out", model=parser)
