import re
from pathlib import Path

import pandas as pd

import arcspan

MANUAL = Path(__file__).parents[2] / "docs/integrations.md"


def test_a_row_for_each_word(parser):
    doc = parser("Carol won't eat. NA is None.")
    table = doc.to_pandas()
    assert list(table[["id", "form", "lemma", "head", "deprel", "start"]].itertuples(index=False)) == [
        (word.id, word.form, word.lemma, word.head, word.deprel, word.start) for word in doc.words
    ]
    assert table.head_form.fillna("").tolist() == [word.parent.form if word.parent else "" for word in doc.words]
    assert table.text.tolist() == [doc.sentences[number].text for number in table.sentence]
    assert list(arcspan.Document().to_pandas().dtypes) == list(table.dtypes)
    assert arcspan.Document(list(parser.split([["Unparsed"]]))).to_pandas()["head"].isna().all()


def test_the_manuals_search_for_passives(tmp_path, monkeypatch):
    texts = {
        "a.txt": "It rained.\r\n\r\nThe café was opened by the mayor. The door was closed.\r\n",
        "empty.txt": "",
        "more/b.txt": "We sat by the river. The letter was written by Carol.",
    }
    (tmp_path / "texts/more").mkdir(parents=True)
    for name, text in texts.items():
        (tmp_path / "texts" / name).write_bytes(text.encode())
    monkeypatch.chdir(tmp_path)
    (code,) = (block for block in re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S) if "passives" in block)
    assert len(list(filter(None, code.splitlines()))) <= 12
    exec(code, {})
    table = pd.read_csv("passives.csv")
    assert table[["verb", "agent", "sentence"]].to_numpy().tolist() == [
        ["opened", "by the mayor", "The café was opened by the mayor."],
        ["written", "by Carol", "The letter was written by Carol."],
    ]
    assert [Path(row.file).read_bytes().decode()[row.start : row.end] for row in table.itertuples()] == [*table.verb]
