"""Models that earlier releases saved, with what those releases printed. These files are never made again."""

from pathlib import Path

import pytest

import arcspan

SAVED = sorted((Path(__file__).parent / "saved").glob("*.arcspan"))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_saved_model_still_gives_its_output(path):
    expected = path.with_suffix(".conllu")
    sentences = arcspan.read(expected).sentences
    text = " ".join(sentence.text for sentence in sentences)
    options = {"constituents": sentences[0].tree is not None, "confidence": bool(sentences[0].comment("confidence"))}
    assert arcspan.load(path)(text, **options).to_conllu() == expected.read_text()
