import re
import shutil
import subprocess
import sys
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

import arcspan
from arcspan import Document, Sentence, Tree, cli
from arcspan.draw import picture, save
from arcspan.syntax.sentence import Token

STYLES = ["text", "svg", "html", "latex"]
MARKUP = ["<script>", "&", "50%", "\\input", "$x_1$", "#{~^}", "[*]", "a=b,c", "]", "e\u0301'\"`", "<", "\\&"]


def sentence(forms, heads=None, labels=None, tree=None):
    made = Sentence.from_forms(forms.split() if isinstance(forms, str) else forms)
    made.heads = heads or made.heads
    made.deprels = labels.split() if labels else made.deprels
    made.tree = tree and Tree.from_text(tree)
    return made


def fork(head=2, label="obl"):
    tree = "(VP (VBZ eats) (NP (NNS chips)) (PP (IN with) (NN forks)))"
    if head == 3:
        tree = "(VP (VBZ eats) (NP (NP (NNS chips)) (PP (IN with) (NN forks))))"
    labels = f"nsubj root obj case {label}"
    return sentence("Carol eats chips with forks", [2, 0, 2, 5, head], labels, f"(S (NP (NNP Carol)) {tree})")


def texts(svg):
    return list(ElementTree.fromstring(svg).iterfind(".//{*}text"))


@pytest.fixture
def marked_up():
    made = sentence(MARKUP, [0] + [1] * (len(MARKUP) - 1), " ".join(MARKUP))
    made.upos, made.tree = MARKUP, Tree("S", [Tree(word, [word]) for word in MARKUP])
    made.comments = ["# sent_id = " + "".join(MARKUP)]
    return made


def test_both_trees_in_the_terminal():
    assert fork().draw().splitlines() == [
        "Carol eats chips with forks",
        "",
        "1   ╭───▸ Carol    nsubj",
        "2 ──┼───▸ eats     root",
        "3   ├───▸ chips    obj",
        "4   │ ╭─▸ with     case",
        "5   ╰─┴─▸ forks    obl",
        "",
        "S ┬ NP ─ NNP ▸ Carol",
        "  ╰ VP ┬ VBZ ▸ eats",
        "       ├ NP ─ NNS ▸ chips",
        "       ╰ PP ┬ IN ▸ with",
        "            ╰ NN ▸ forks",
        "",
    ]


@st.composite
def any_heads(draw):
    order = draw(st.permutations(range(1, draw(st.integers(1, 12)) + 1)))
    heads = {word: draw(st.sampled_from([0, *order[:place]])) for place, word in enumerate(order)}
    return [heads[word] for word in sorted(heads)]


@given(any_heads())
def test_a_reader_can_follow_each_terminal_line_to_its_head(heads):
    rows = sentence(["w"] * len(heads), heads).draw().splitlines()[2:-1]
    found = []
    for number, row in enumerate(rows):
        column = re.search("[─╭├╰]*?([╭├╰])|$", row).start(1)
        if column < 0:
            found.append(0)
            continue
        top = max(n for n in range(number + 1) if rows[n][column] in "╭┬")
        bottom = min(n for n in range(number, len(rows)) if rows[n][column] in "╰┴")
        (head,) = (n + 1 for n in range(top, bottom + 1) if rows[n][column] in "┬┼┴")
        found.append(head)
    assert found == heads


@given(any_heads())
def test_svg_arcs_join_the_right_words_and_never_run_together(heads):
    svg = sentence([f"w{n}" for n in range(len(heads))], heads).draw("svg")
    centres = [float(text.get("x")) for text in texts(svg)]
    paths = [path.get("d") for path in ElementTree.fromstring(svg).iterfind(".//{*}path[@stroke]")]
    runs = []
    for word, (head, path) in enumerate(zip(heads, paths, strict=True)):
        if head:
            start, height, end = map(int, re.match(r"M(\d+) \d+V(\d+)q.*H(\d+)", path).groups())
            assert abs(start - centres[head - 1]) <= 4 * len(heads) and abs(end - centres[word]) <= 4 * len(heads) + 7
            runs.append((height, min(start, end), max(start, end)))
    runs.sort()
    assert all(a[0] != b[0] or a[2] < b[1] for a, b in pairwise(runs))


@given(any_heads(), st.data())
def test_svg_arcs_have_room_for_their_labels_and_meet_their_words_apart(heads, data):
    labels = [data.draw(st.sampled_from(["cc", "nsubj:pass:outer"])) for _ in heads]
    svg = ElementTree.fromstring(sentence(["w"] * len(heads), heads, " ".join(labels)).draw("svg"))
    ends = []
    for path, box in zip(svg.iterfind("{*}g/{*}path[@stroke]"), svg.iterfind("{*}g/{*}rect"), strict=True):
        ends.append(start := int(re.match(r"M(\d+)", path.get("d"))[1]))
        if fall := re.search(r"H(\d+)q(-?\d+)", path.get("d")):
            ends.append(int(fall[1]) + int(fall[2]))
            left, right = sorted([start, ends[-1]])
            assert left < int(box.get("x")) < right - int(box.get("width"))
    assert all(b - a >= 7 for a, b in pairwise(sorted(ends)))


def test_wide_and_combining_characters_keep_the_columns():
    made = sentence(["禮車", "e\u0301", "abc"], [0, 1, 1])
    made.upos = ["TAG"] * 3
    assert len({cell_len(line) for line in made.draw().splitlines()[2:5]}) == 1


def test_right_to_left_text_starts_on_the_right():
    made = sentence("הילד אכל", [2, 0], tree="(S (N הילד) (V אכל))")
    for trees in ("dependencies", "constituents"):
        xs = {text.text: float(text.get("x")) for text in texts(picture(made, "svg", trees=trees))}
        assert xs["הילד"] > xs["אכל"]
    assert 'dir="rtl"' in made.draw("html") and r"]{2}{1}" not in made.draw("latex")


@pytest.mark.parametrize("style, look", [*zip(STYLES, ["╌", 'dasharray="4 3"', 'dasharray="4 3"', "dashed"])])
def test_only_doubtful_arcs_look_doubtful(style, look):
    made = fork()
    made.misc = ["HeadProb=0.99|LabelProb=0.99", "HeadProb=high", "HeadProb=nan", "TagProb=0.2", "_"]
    assert look not in made.draw(style)
    made.misc[4] = "HeadProb=0.5|LabelProb=0.9"
    assert look in made.draw(style) and re.search(r"obl 45\\?%", made.draw(style))


def test_markup_stays_text(marked_up):
    shown = [text.text for text in texts(marked_up.draw("svg"))]
    assert all(shown.count(word) == 5 for word in MARKUP)  # Word, tag and label; leaf and node.
    page = ElementTree.fromstring(marked_up.draw("html"))
    assert {node.tag.split("}")[-1] for node in page.iter()} <= {
        "div",
        "bdi",
        "span",
        "svg",
        "g",
        "rect",
        "path",
        "text",
    }
    assert " ".join(MARKUP) in "".join(page.itertext()) and " ".join(MARKUP) in marked_up.draw()


@pytest.mark.parametrize("style", STYLES)
def test_control_characters_never_come_out(style):
    word = "a\x1b[2J\x07\x9b\u202e\uffff\ud800"
    made = sentence([word], [0])
    made.upos, made.deprels, made.tree, made.comments = [word], [word], Tree(word, [word]), [f"# sent_id = {word}"]
    assert made.draw(style).replace("\n", "").isprintable()


def has_latex():
    packages = ["tikz-dependency.sty", "forest.sty", "standalone.cls", "lmodern.sty"]
    return shutil.which("pdflatex") and not subprocess.run(["kpsewhich", *packages], capture_output=True).returncode


@pytest.mark.skipif(not (has_latex() and shutil.which("pdftotext")), reason="needs LaTeX and pdftotext")
def test_the_latex_compiles_and_shows_the_words(marked_up, tmp_path):
    doubtful = fork(3, "nmod")
    doubtful.misc[4] = "HeadProb=0.5"
    partial = sentence("no heads"), sentence("one head", [2, None])
    save([marked_up, doubtful, *partial], tmp_path / "trees.tex")
    source = (tmp_path / "trees.tex").read_text()
    source = source.replace("\\end{document}", picture(doubtful, "latex", against=fork()) + "\\end{document}")
    (tmp_path / "trees.tex").write_text(source)
    done = subprocess.run(["pdflatex", "-halt-on-error", "trees.tex"], cwd=tmp_path, input=b"", capture_output=True)
    assert done.returncode == 0, done.stdout.decode()[-1000:]
    pages = subprocess.run(["pdftotext", "trees.pdf", "-"], cwd=tmp_path, capture_output=True).stdout.decode()
    for page in pages.split("\f")[:2]:
        assert {"<script>", "&", "50%", "\\input", "$x_1$", "\\&"} <= set(page.split())


@pytest.mark.parametrize("style", STYLES)
def test_deep_trees(style):
    chain = sentence(["la"] * 1500, list(range(1500)))
    nested = Tree.from_text("(X (W la) " * 1500 + "(W la)" + ")" * 1500)
    assert len(re.findall(r"\bla\b", chain.draw(style))) >= 1500
    assert len(re.findall(r"\bla\b", nested.draw(style))) >= 1501


@pytest.mark.parametrize("style", STYLES)
def test_odd_but_lawful_input(style):
    picture([sentence([]), sentence("no tree"), Tree("S"), Tree("", [Tree("S", [Tree("D"), "x"])])], style)
    assert len(picture(sentence(["Qx7" * 70000, "now"], [0, 1]), style)) < 700_000
    picture(Document(), style)


def test_refusals():
    with pytest.raises(arcspan.InputError, match="cycle"):
        sentence("a b", [2, 1]).draw()
    with pytest.raises(arcspan.LimitError, match="5,000 words"):
        sentence(["a"] * 5001, list(range(5001))).draw()
    with pytest.raises(arcspan.LimitError, match="500 sentences"):
        picture([fork()] * 501, "svg")
    with pytest.raises(arcspan.InputError, match="not str"):
        picture("Some text.")
    with pytest.raises(arcspan.OptionError, match="png"):
        fork().draw("png")


def test_notebooks():
    for item in (fork(), fork().tree):
        assert "forks" in [text.text for text in texts(item._repr_svg_())] and "<svg" in item._repr_html_()
    assert sentence("a b", [2, 1])._repr_html_() is None
    shown = Document([fork()] * 25)._repr_html_()
    assert shown.count("arcspan-tree") == 20 and "5 more" in shown


def marks(drawing):
    return re.findall(r"(\w+) ?([✗✓])", drawing)


def test_differences_are_marked_on_both_sides():
    same = sentence("Yes", [0])
    drawing = picture([same, fork(3, "nmod")], against=[same, fork()])
    assert marks(drawing) == [("nmod", "✗"), ("NP", "✗"), ("obl", "✓")] and "Yes" not in drawing
    assert marks(picture(fork(3).tree, against=fork())) == [("NP", "✗")]


def test_function_tags_and_traces_are_no_difference():
    gold = sentence("Go", tree="( (S (NP-SBJ (-NONE- *)) (VP-X (VB Go))))")
    assert picture(sentence("Go", [0], tree="(ROOT (S (VP (VB Go))))"), against=gold) == ""


def test_differences_across_other_splits():
    gold = [sentence("I ca n't", [2, 0, 2], "nsubj root advmod"), sentence("Go", [0], "root")]
    system = sentence("I ca n't Go", [2, 0, 2, 2], "nsubj root advmod parataxis")
    system.multiwords = [Token(2, 3, "can't")]
    assert marks(picture(system, against=gold)) == [("parataxis", "✗"), ("root", "✓")]
    for other in (gold[:1], [*gold, fork()], [fork()]):
        for pair in (([system], other), (other, [system])):
            with pytest.raises(arcspan.InputError, match="the texts differ"):
                picture(pair[0], against=pair[1])


def test_the_command(tmp_path, monkeypatch):
    def command(*arguments):
        return CliRunner().invoke(cli.main, arguments, catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    first, second = fork(), fork(3, "nmod")
    first.comments, second.comments = ["# sent_id = a"], ["# sent_id = b"]
    arcspan.write([first, second], tmp_path / "system.conllu")
    arcspan.write([first, first], tmp_path / "gold.ptb")
    assert command("draw", "system.conllu", "--id", "b").stdout == second.draw()
    assert command("convert", "system.conllu", "--to", "drawing").stdout == first.draw() + second.draw()
    assert marks(command("draw", "system.conllu", "--against", "gold.ptb").stdout) == [("NP", "✗")]
    assert command("draw", "gold.ptb", "--first", "1", "-o", "out.svg").exit_code == 0
    assert [text.text for text in texts((tmp_path / "out.svg").read_text())].count("Carol") == 1
    assert "no sentence has the id c" in command("draw", "system.conllu", "--id", "c").stderr
    assert command("draw", "system.conllu", "-o", "out.png").exit_code == 2 and not (tmp_path / "out.png").exists()


def test_drawing_needs_no_numpy():
    code = "import sys, arcspan.cli.draw; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
