import gzip
import json
import subprocess
import sys

import pytest
from samples import conllu, from_conllu

import arcspan


def test_parse_gives_what_python_gives(command, parser):
    assert command("parse", "--text", "Bees hum. We listen.").stdout == parser("Bees hum. We listen.").to_conllu()


def test_parsing_imports_no_pytorch_and_other_commands_no_numba(toy):
    def imports(*arguments):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "arcspan", *arguments], capture_output=True, check=True
        )
        return {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}

    assert {"numba", "torch"} & imports("parse", "--text", "Go.") == {"numba"}
    assert not {"numba", "numpy"} & imports("evaluate", toy[1], toy[1])


def test_standard_input_to_json_lines_with_offsets(command):
    done = command("parse", "--to", "jsonl", stdin=gzip.compress("\ufeffCafé\r\nopen.".encode()))
    (record,) = map(json.loads, done.stdout.splitlines())
    assert [(word["form"], word["start"], word["end"]) for word in record["words"]] == [
        ("Café", 0, 4),
        ("open", 6, 10),
        (".", 10, 11),
    ]


def test_one_bad_file_is_named_and_the_others_are_done(command, tmp_path):
    (tmp_path / "a b.txt").write_text("Geese fly.")
    (tmp_path / "bad.txt").write_bytes(b"\ncaf\xe9")
    (tmp_path / "c.txt").write_text("Owls hoot.")
    done = command("parse", "a b.txt", "bad.txt", "missing.txt", "c.txt", "-o", "out.conllu.gz")
    assert done.returncode == 1
    assert "bad.txt, line 2: byte 0xe9" in done.stderr and "missing.txt: cannot be read" in done.stderr
    found = [(s.comment("newdoc id"), s.id, s.text) for s in arcspan.read(tmp_path / "out.conllu.gz")]
    assert found == [("a b.txt", "1-1", "Geese fly."), ("c.txt", "4-1", "Owls hoot.")]


def test_bad_input_leaves_the_old_output(command, tmp_path):
    (tmp_path / "in.conllu").write_text(conllu("1 Go") + "2\tbroken\n")
    (tmp_path / "out").write_text("old")
    done = command("parse", "in.conllu", "-o", "out")
    assert (done.returncode, (tmp_path / "out").read_text()) == (1, "old")
    assert "in.conllu, line 3" in done.stderr


def test_impossible_kept_heads_cost_only_their_sentence(command):
    bad = conllu("1 a 0 root", "2 b 0 root")
    done = command("parse", "--from", "conllu", "--keep", "head", stdin=(bad + conllu("1 Go")).encode())
    assert done.returncode == 1 and "line 1: sentence 'a b': left unparsed" in done.stderr
    assert done.stdout.startswith(bad) and "\tVERB\t" in done.stdout


def test_an_overlong_sentence_passes_through_with_status_1(command):
    done = command("parse", "--from", "tokens", stdin=b"la " * 2001 + b"\nWe sang\n")
    assert done.returncode == 1
    assert "standard input, line 1: sentence 1: left unparsed" in done.stderr
    assert [set(sentence.heads) for sentence in from_conllu(done.stdout)] == [{None}, {0, 2}]


@pytest.mark.parametrize(
    "arguments",
    [
        ["parse", "in.txt", "-o", "in.txt"],
        ["parse", "in.txt", "--text", "Go."],
        ["parse", "in.txt", "--encoding", "klingon"],
        ["convert", "in.txt"],
        ["train", "in.txt", "--dev", "in.txt", "-o", "m", "--set", "epocs=3"],
    ],
)
def test_a_bad_call_has_status_2(command, tmp_path, arguments):
    (tmp_path / "in.txt").write_text("Keep me.")
    assert command(*arguments).returncode == 2
    assert (tmp_path / "in.txt").read_text() == "Keep me."


def test_a_closed_pipe_ends_the_run_quietly(parser, tmp_path):
    parser("Compile first.")
    (tmp_path / "in.txt").write_text("Geese fly. " * 5000)
    with subprocess.Popen(
        [sys.executable, "-m", "arcspan", "parse", tmp_path / "in.txt"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_convert_evaluate_and_info(command, toy, tmp_path):
    dev = toy[1]
    command("convert", dev, "--to", "jsonl", "-o", "dev.jsonl")
    assert command("convert", "dev.jsonl", "--to", "conllu").stdout == dev.read_text()
    assert command("convert", dev, "--to", "text").stdout.splitlines() == [
        sentence.text for sentence in arcspan.read(dev)
    ]
    assert " do n't " in command("convert", dev, "--to", "tokens").stdout
    assert set(json.loads(command("evaluate", dev, "dev.jsonl", "--json", "--no-punct").stdout).values()) == {100}
    assert json.loads(command("info", dev, "--json").stdout)["sentences"] == 40
    assert "dev scores from raw text" in command("info").stdout


@pytest.mark.parametrize(("tags", "score"), [("PUNCT", 50), (",", 100), (".,,,:", 100), ("`` , .", 100), (".,:", 50)])
def test_a_comma_can_be_a_punctuation_tag(command, tmp_path, tags, score):
    (tmp_path / "gold").write_text(conllu("1 Go 0 root", "2 , 1 punct").replace(",\t_\t_\t_", ",\t_\t_\t,"))
    (tmp_path / "system").write_text(conllu("1 Go 0 root", "2 , 0 root"))
    assert json.loads(command("evaluate", "gold", "system", "--json", "--punct-tags", tags).stdout)["UAS"] == score
