import json
from pathlib import Path

TREES = "( (S (NP-SBJ (-NONE- *)) (VP (VB Eat) (PP (IN with) (NP (NNS forks)))) (. .)))\n(ROOT (NP (NN Lunch)))\n"


def heads(text):
    return [line.split("\t")[6] for line in text.splitlines() if "\t" in line]


def test_convert_gives_dependencies_and_loses_no_brackets(command):
    collins = command("convert", "--to", "conllu", stdin=TREES.encode()).stdout
    assert collins.startswith("# sent_id = 1\n# text = Eat with forks .\n# constituency = ( (S")
    assert "4\t.\t_\tPUNCT\t.\t_\t1\tpunct\t_\t_\n" in collins
    assert heads(collins) == ["0", "1", "2", "1", "0"]
    content = command("convert", "--to", "conllu", "--head-rules", "content", stdin=collins.encode()).stdout
    assert heads(content) == ["0", "3", "1", "1", "0"]
    assert command("convert", "--to", "ptb", stdin=content.encode()).stdout == TREES


def test_info_and_evaluate_take_brackets_under_any_name(command, tmp_path):
    (tmp_path / "gold.txt").write_text(TREES)
    (tmp_path / "system.out").write_text(TREES.replace("PP", "NP"))
    facts = json.loads(command("info", "gold.txt", "--json").stdout)
    assert [facts[name] for name in ("sentences", "words", "phrases", "traces")] == [2, 5, 5, 1]
    arguments = ("evaluate", "gold.txt", "system.out", "--details", "--against", "gold.txt")
    scores = json.loads(command(*arguments, "--json").stdout)
    assert (scores["F1"], scores["paired bootstrap"][0]["difference"]) == (80, -20)
    rows = [line.split() for line in command(*arguments).stdout.splitlines()]
    assert ["F1", "80.00", "80.00"] in rows
    assert ["PP", "NP", "1"] in rows


def test_a_deep_tree_is_converted_and_scored(command, tmp_path):
    (tmp_path / "deep.ptb").write_text("(X (W la) " * 1500 + "(W la)" + ")" * 1500)
    assert command("convert", "deep.ptb", "--to", "conllu", "-o", "deep.conllu").returncode == 0
    assert json.loads(command("evaluate", "deep.ptb", "deep.conllu", "--json").stdout)["F1"] == 100


def test_evaluate_warns_of_heads_that_were_only_copied(command, tmp_path):
    gold = command("convert", "--to", "conllu", stdin=TREES.encode()).stdout
    (tmp_path / "gold.conllu").write_text(gold)
    (tmp_path / "system.conllu").write_text(gold.replace("NNS", "NN"))
    assert "every head is the gold's" in command("evaluate", "gold.conllu", "system.conllu").stderr


def test_info_gives_a_saved_models_own_format(command):
    path = Path(__file__).parents[1] / "saved/format1-fast.arcspan"
    assert json.loads(command("info", path, "--json").stdout)["format version"] == 1
