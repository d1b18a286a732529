"""The examples in the manual and in `--help` work.

A page's blocks run in order, in a folder that holds small files of the names that they use. Shell lines run, except
those that begin as in `doc_shell.NOT_RUN`. Those, and commands inside sentences, have their names and options checked.
A `console` block must print what it shows, so it must not depend on the bundled model.

Exporting one network takes over ten seconds. So a neural `train` stops once its options, recipe and data have been
checked, and a saved toy model stands in for its result. With ARCSPAN_TRAIN_IN_DOCS=1 it trains, for one epoch.
"""

import os
import re
import shutil
import textwrap
from pathlib import Path
from string import ascii_lowercase

import click
import msgspec
import pytest
from doc_shell import NOT_RUN, ROOT, Shell, check
from samples import toy_brackets, toy_treebank

from arcspan.cli import main
from arcspan.model_file import ModelFile
from arcspan.training.recipe import load_recipe

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
COMMANDS = ("arcspan ", *NOT_RUN)
TEXT = "The door was opened by the farmer. The goats don't see a dog.\n"
FILES = {
    **dict.fromkeys(["train.conllu", "corrected.conllu"], toy_treebank(30, seed=1)),
    **dict.fromkeys(["dev.conllu", "gold.conllu", "parsed.conllu"], toy_treebank(5, seed=2)),
    **dict.fromkeys(["train.ptb", "more.ptb"], toy_brackets(30, seed=1)),
    **dict.fromkeys(["dev.ptb", "gold.ptb", "parsed.ptb", "older.ptb"], toy_brackets(5, seed=2)),
    **dict.fromkeys(["book.txt", "texts/one.txt", "texts/two.txt"], TEXT),
    "sentences.txt": "Alice called Bob\n",
    "counts.pcfg": "S -> 'tea' [3] | 'milk' [1]\n",
}
STAND_INS = {"fast": "format2-fast", "accurate": "format2-accurate", "paper": "format1-paper"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def stand_in(recipe):
    return ROOT / f"tests/saved/{STAND_INS[recipe]}.arcspan"


def save_toy_encoder(folder):
    import transformers

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *ascii_lowercase, *(f"##{c}" for c in ascii_lowercase)]
    transformers.BertTokenizer({piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(folder)


@pytest.fixture
def short_training(monkeypatch):
    from arcspan.training.run import run

    def stood_in(sources, recipe, output):
        assert all(Path(name).is_file() for name in sources.raw)
        return ModelFile.read(shutil.copy(stand_in(recipe.__struct_config__.tag), output))

    def one_epoch(sources, recipe, output):
        if hasattr(recipe, "encoder"):
            save_toy_encoder(recipe.encoder)  # A folder of that name is found before the hub is asked.
        return run(sources, msgspec.structs.replace(recipe, epochs=1), output)

    monkeypatch.setattr("arcspan.training.run.run", one_epoch if os.environ.get("ARCSPAN_TRAIN_IN_DOCS") else stood_in)


@pytest.fixture
def shell(tmp_path, monkeypatch, short_training):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy(stand_in("accurate"), "big.arcspan")
    Path("texts").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)
    with Shell() as opened:
        yield opened


@each_page
def test_the_blocks_run(page, shell):
    names = {"__name__": "__main__"}
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif language == "toml":
            Path("mine.toml").write_text(block)
            load_recipe("mine.toml", None)
        elif language == "console":
            for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
                assert shell.run(line).rstrip() == shown.rstrip(), line
        elif language == "sh" or block.startswith(COMMANDS):
            for line in filter(None, block.replace("\\\n", "").splitlines()):
                check(line) if line.startswith(NOT_RUN) else shell.run(line)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


@each_page
def test_commands_inside_sentences_exist(page):
    for span in re.findall(r"(?<!`)`([^`]+)`(?!`)", prose(page)):
        if span.startswith(COMMANDS):
            check(span)


@each_page
def test_links_lead_somewhere(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", prose(path), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    def leads_somewhere(link):
        name, _, anchor = link.partition("#")
        path = page.parent / name if name else page
        return path.exists() and (not anchor or anchor in anchors(path))

    assert [link for link in re.findall(r"]\((?!https?:)(.*?)\)", prose(page)) if not leads_somewhere(link)] == []


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in prose(PAGES[0]) for page in PAGES[1:])


def commands_under(command, name):
    yield name
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            yield from commands_under(command.get_command(context, child), f"{name} {child}")


@pytest.mark.parametrize("name", list(commands_under(main, "arcspan")))
def test_each_help_has_examples_that_run(name, shell):
    printed = shell.run(f"{name} --help")
    (examples,) = re.findall(r"^  Examples?:\n(.*?)\n\n", printed, re.M | re.S)
    assert not re.search(r"\.\.\.$", printed.partition("\nCommands:")[2], re.M), "a summary is cut short"
    for line in textwrap.dedent(examples).splitlines():
        assert name in line
        shell.run(line)
