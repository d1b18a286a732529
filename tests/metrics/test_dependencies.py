import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import conllu, from_conllu, heads
from udtools import udeval

import arcspan
from arcspan.metrics.dependencies import WordMatches
from arcspan.syntax.sentence import Token

VALUES = {
    "lemmas": ["x", "y", "_"],
    "upos": ["NOUN", "VERB"],
    "xpos": ["N", "V"],
    "feats": ["_", "Case=Nom", "Case=Nom|Typo=Yes", "Number=Sing|Case=Nom"],
    "deprels": ["nsubj", "nsubj:pass", "det", "punct"],
}


def analysis(draw, text):
    """Any split of the text into sentences, tokens and words, with any annotation."""

    def pieces(whole, longest):
        while whole:
            size = draw(st.integers(1, longest))
            yield whole[:size]
            whole = whole[size:]

    document = arcspan.Document()
    for tokens in pieces(list(pieces(text, 2)), 5):
        forms, multiwords = [], []
        for token in tokens:
            words = draw(st.just([]) | st.lists(st.sampled_from(["a", "A", "b", "ab"]), min_size=2, max_size=3))
            if words:
                multiwords.append(Token(len(forms) + 1, len(forms) + len(words), token))
            forms += words or [draw(st.sampled_from(["", " "])).join(token)]
        sentence = arcspan.Sentence.from_forms(forms)
        sentence.multiwords, sentence.heads = multiwords, draw(heads(len(forms)))
        for name, values in VALUES.items():
            setattr(sentence, name, [draw(st.sampled_from(values)) for _ in forms])
        document.sentences.append(sentence)
    return document


@settings(max_examples=200)
@given(st.data(), st.text("ab", min_size=1, max_size=10))
def test_equals_udeval(data, text):
    gold, system = analysis(data.draw, text), analysis(data.draw, text)
    theirs = udeval.evaluate(*(udeval.load_conllu(io.StringIO(d.to_conllu()), "", {}) for d in (gold, system)))
    ours = WordMatches(gold, system, ()).counts()
    assert ours.keys() - theirs.keys() == {"Root", "CM"}
    for name in ours.keys() & theirs.keys():
        assert ours[name] == (theirs[name].correct, theirs[name].gold_total, theirs[name].system_total), name
        assert ours[name].f1 == 100 * theirs[name].f1


def test_root_complete_match_and_punctuation():
    right = conllu("1 Go 0 root")
    gold = from_conllu(right + conllu("1 We 2 nsubj", "2 go 0 root", "3 . 2 punct") + conllu("1 a 2 dep", "2 b 0 root"))
    system = from_conllu(right + conllu("1 We 2 obj", "2 go 0 root", "3 . 1 punct") + conllu("1 a 0 root", "2 b 1 dep"))
    gold.words[3].upos, gold.words[3].xpos = "PUNCT", "."
    scores = arcspan.evaluate(gold, system)
    assert [scores[name] for name in ("UAS", "Root", "CM")] == pytest.approx([50, 200 / 3, 100 / 3])
    for tags in (["PUNCT"], ["."]):
        scores = arcspan.evaluate(gold, system, no_punct=True, punct_tags=tags)
        assert [scores[name] for name in ("UAS", "LAS", "CM")] == pytest.approx([60, 40, 200 / 3])


def test_an_unparsed_sentence_counts_as_wrong():
    assert arcspan.evaluate(from_conllu(conllu("1 Go 0 root")), from_conllu(conllu("1 Go")))["UAS"] == 0


def test_different_texts_are_refused_with_the_place():
    first = conllu("1 Go 0 root")
    with pytest.raises(arcspan.InputError, match=r"line 3: .*'ft' where the gold has 'ss'"):
        arcspan.evaluate(from_conllu(first + conllu("1 less 0 root")), from_conllu(first + conllu("1 left 0 root")))
