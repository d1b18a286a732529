import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from arcspan import Grammar
from arcspan.cli import main

ALICE = Path(__file__).parents[2] / "examples/alice.pcfg"
SENTENCE = "Alice called Bob from Cardiff"


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, ["grammar", *map(str, arguments)], stdin, catch_exceptions=False)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="grammar.cfg"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "(NP Cardiff))))\ttree probability 0.00378 (ln -5.578031)\n"),
        (["--show", "count"], "2\n"),
        (["--show", "probability"], "sentence probability 0.0063 (ln -5.067206)\n"),
        (["--show", "all"], "# 2 trees; sentence probability 0.0063"),
        (["--k-best", 1], "# 1 of 2 trees"),
        (["--show", "chart"], "p₁p₆p₄p₃p₉p₇p₅p₁₀p₈"),
    ],
)
def test_each_kind_of_result(options, expected):
    result = run("parse", ALICE, "--text", SENTENCE, *options)
    assert result.exit_code == 0
    assert expected in result.stdout


@pytest.mark.parametrize(("rules", "total"), [("N -> N N | stone", "1,767,263,190"), ("N -> N N | N | stone", "inf")])
def test_all_stops_at_twenty(saved, rules, total):
    lines = run("parse", saved(rules), "--show", "all", stdin="stone " * 20).stdout.splitlines()
    assert lines[1].startswith(f"# 20 of {total}")
    assert len({line for line in lines if line.startswith("(N")}) == 20


def test_trees_that_are_too_many_to_count_are_still_listed(saved):
    rules = "S -> E14 a\nE0 -> | F\nF ->\n" + "".join(f"E{n + 1} -> E{n} E{n} |\n" for n in range(14))
    result = run("parse", saved(rules), "--text", "a", "--k-best", 1)
    assert result.exit_code == 0
    assert "about 10^5797 trees, too many to count exactly\n(S (E14) a)\n" in result.stdout


def test_a_chart_is_not_written_as_text_under_the_name_of_a_picture(tmp_path):
    assert run("parse", ALICE, "--text", SENTENCE, "--show", "chart", "-o", tmp_path / "chart.svg").exit_code == 2


def test_a_repeated_plain_rule_counts_once_when_it_is_normalised(saved):
    mended = run("check", saved("S -> a | a | b"), "--normalise", "-o", "-").stdout
    assert [rule.probability for rule in Grammar.from_text(mended).rules] == [0.5, 0.5]


def test_a_batch_has_one_result_for_each_line():
    batch = f"\ufeff{SENTENCE}.\r\n\r\nBob Alice\r\n{'Bob ' * 2001}\r\n Bob\tcalled  Alice"
    result = run("parse", ALICE, stdin=batch)
    lines = result.stdout.splitlines()
    assert [line[:8] for line in lines] == ["no parse", "", "no parse", "refused:", "(S (NP B"]
    assert "'Cardiff.' (word 5)" in lines[0] and "[NP Bob] [NP Alice]" in lines[2]
    assert "standard input, line 4: 2,001 words" in result.stderr
    assert result.exit_code == 1
    counted = run("parse", ALICE, "--show", "count", stdin=f"Bob slept\n{SENTENCE}")
    assert (counted.stdout, counted.exit_code) == ("0\n2\n", 0)
    assert "line 1: no parse: no rule covers 'slept'" in counted.stderr


def test_an_unreadable_file_is_named_and_the_others_are_done(saved, tmp_path):
    result = run("parse", ALICE, tmp_path / "absent", saved(SENTENCE, "good"), "--show", "count")
    assert (result.stdout, result.exit_code) == ("2\n", 1)
    assert "absent: cannot be read" in result.stderr
    output = saved("earlier results", "out")
    assert run("parse", ALICE, tmp_path / "absent", "-o", output).exit_code == 1
    assert output.read_text() == "earlier results"


@pytest.mark.parametrize(("name", "start"), [("chart.html", "<!DOCTYPE html>"), ("chart.tex", "\\documentclass")])
def test_the_suffix_chooses_the_form_of_a_chart(tmp_path, name, start):
    run("parse", ALICE, "--text", SENTENCE, "--show", "chart", "-o", tmp_path / name)
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)


@pytest.mark.parametrize(
    "options", [["--blank"], ["--k-best", 0], ["--k-best", 2, "--show", "count"], ["file"], ["-o", ALICE]]
)
def test_a_bad_call_has_status_two(options):
    assert run("parse", ALICE, "--text", SENTENCE, *options).exit_code == 2


def test_a_bad_grammar_is_named_with_its_line(saved):
    result = run("parse", saved("S -> 'a'\nS 'b'"), "--text", "a")
    assert result.exit_code == 1
    assert "grammar.cfg, line 2, column 3" in result.stderr
    latin = saved("S -> 'é'".encode("latin-1"))
    assert "--encoding" in run("parse", latin, "--text", "é").stderr
    assert run("parse", latin, "--text", "é", "--encoding", "latin-1").stdout == "(S é)\n"


def test_check_reports_every_fault_and_mends_sums(saved, tmp_path):
    path = saved("S -> 'tea' [0.5] | 'milk' [0.3]\nT -> 'a' [2] | 'a' [1]")
    result = run("check", path)
    assert result.exit_code == 1
    assert "line 1: error: the probabilities of S sum to 0.8" in result.stdout
    assert "line 2: warning: T -> 'a' is repeated" in result.stdout
    assert "errors: 2; warnings: 2" in result.stdout
    assert run("check", path, "--normalise", "-o", tmp_path / "mended").exit_code == 0
    assert [rule.probability for rule in Grammar.load(tmp_path / "mended").rules] == pytest.approx([0.625, 0.375, 1])


def test_generated_sentences_have_the_same_probabilities_in_normal_form(saved):
    recipes = ALICE.with_name("recipes.pcfg")
    sentences = run("generate", recipes, "--seed", 1).stdout
    before, after = (
        run("parse", path, "--show", "probability", stdin=sentences).stdout
        for path in (recipes, saved(run("cnf", recipes).stdout))
    )
    assert before == after
    assert before.count("sentence probability") == 10 and "inf" not in before


def test_check_cnf_and_generate_do_not_import_numba():
    script = (
        "import sys\nfrom arcspan.cli import main\n"
        "for name in ('check', 'cnf', 'generate'):\n"
        "    main(['grammar', name, sys.argv[1]], standalone_mode=False)\n"
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, ALICE], capture_output=True).returncode == 0


@pytest.mark.parametrize("command", [[], ["parse"], ["cnf"], ["check"], ["generate"]])
def test_help_has_an_example(command):
    assert "Example" in run(*command, "--help").stdout
