import io
import itertools
import re
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import conllu, from_conllu
from udtools import Validator

import arcspan
from arcspan.formats import text as text_format
from arcspan.neural.characters import encode
from arcspan.stages import tokenizer as tokenizer_stage
from arcspan.stages.tokenizer import Tokenizer, evidence
from arcspan.stages.tokenizer.multiwords import Expansions
from arcspan.stages.tokenizer.protected import CUT, FREE
from arcspan.syntax.sentence import Sentence
from arcspan.syntax.spacing import SPACES
from arcspan.training.raw_text import paragraphs_of, training_paragraphs
from arcspan.training.token_lexicon import TokenCounts
from arcspan.training.tokenizer import train_tokenizer

PIECES = ["The ", "cat", "won't ", "Dr. ", ". ", "!", "(", '"', "é", "\u0301", "字", "5", "#", "_", "|", "=", "\\"]
PIECES += [" ", "\n", "\r\n", "\n\n", "\t", "\u00a0", "\u2028", "\u2029", "\x0b", "\x00", "\ufeff", "\u200b", "\u200d"]
PIECES += ["\U0001f995", "\U0001f1eb", "a@b.org", "http://x.io/a"]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map(lambda pieces: "".join(pieces).lstrip("\ufeff"))


def forms(parser, text, **options):
    return [sentence.forms for sentence in parser.split(text, **options)]


@settings(max_examples=300)
@given(texts)
def test_any_text_keeps_its_characters_and_offsets_and_reads_back(parser, text):
    document = parser(text)
    tokens = [(sentence, token) for sentence in document for token in sentence.tokens]
    assert "".join(token.form for _, token in tokens) == re.sub(f"[{SPACES}]", "", text)
    assert all(text[s.starts[token.first - 1] : s.ends[token.last - 1]] == token.form for s, token in tokens)
    assert from_conllu(document.to_conllu()).to_conllu() == document.to_conllu()
    assert from_conllu(document.to_conllu(offsets=True)).to_conllu() == document.to_conllu(offsets=True)


def test_output_passes_the_official_validator(parser):
    validator = Validator(lang="en", level=2, output=io.StringIO())

    @given(texts.map(lambda text: unicodedata.normalize("NFC", text)), st.sampled_from(["text", "lines", "tokens"]))
    @settings(max_examples=200)
    def check(text, format):
        written = parser(text, format=format).to_conllu(offsets=True)
        state = validator.validate_file_handle(io.StringIO(written, newline=""))
        assert state.passed(), written

    check()


@pytest.mark.parametrize("empty", ["", " \t\n\u00a0", "\ufeff", [], [[]]])
def test_empty_input_gives_no_sentences(parser, empty):
    assert parser(empty).sentences == []


def test_layout_changes_nothing_but_offsets(parser):
    clean = parser("The kettle boiled over.\n\nIt spilled")
    assert [sentence.forms for sentence in clean] == [["The", "kettle", "boiled", "over", "."], ["It", "spilled"]]
    for untidy in (
        "The kettle\n   boiled over.  \n \n\nIt spilled\n",
        "\ufeff\r\nThe\tkettle boiled\r\nover.\r\n\r\nIt spilled",
    ):
        assert parser(untidy).to_conllu() == clean.to_conllu()


def test_lines_are_sentences_named_by_their_number(parser):
    document = parser("Geese fly.\n\nStop. Look.", format="lines")
    assert [(sentence.id, sentence.text) for sentence in document] == [("1", "Geese fly."), ("3", "Stop. Look.")]


def test_unusual_spaces_part_tokens_and_are_recorded(parser):
    text = "It weighs 5\u00a0kg.\u2028Lift it."
    rebuilt = ""
    for word in from_conllu(parser(text).to_conllu()).words:
        gap = {"_": " ", "SpaceAfter=No": ""}.get(word.misc, word.misc.removeprefix("SpacesAfter="))
        rebuilt += word.form + gap.encode().decode("unicode_escape")
    assert rebuilt == text + " "


@pytest.mark.parametrize(
    "whole",
    [
        "\U0001f995",
        "\U0001f469\u200d\U0001f52c",
        "\U0001f44d\U0001f3fd",
        "\U0001f1eb\U0001f1f7",
        "1\ufe0f\u20e3",
        "\u2764\ufe0f",
        "https://en.wikipedia.org/wiki/Parse_(grammar)?a=1,2&b=it's#top",
        "www.some-site.co.uk/a-b",
        "s3://my-bucket/a_b/c-d.txt",
        "git+ssh://host/a-b",
        "en.wikipedia.org/wiki/Chart-parser",
        "HTTP://EXAMPLE.COM/A-B",
        "first.o'last+tag@mail-host.example.org",
        unicodedata.normalize("NFD", "résumé"),
        pytest.param("Qx7" * 70_000, id="giant"),
        pytest.param("a+/9=-" * 30_000 + "z", id="giant with symbols"),
    ],
)
def test_some_tokens_always_stay_whole(parser, whole):
    assert forms(parser, f"See {whole} now.") == [["See", whole, "now", "."]]
    assert forms(parser, f"It is here ({whole}).") == [["It", "is", "here", "(", whole, ")", "."]]


def test_decomposed_accents_parse_as_composed_ones(parser):
    text = "Zoë's fiancé met Meë Fömé-Veçlémü at the café. Él didn't."
    decomposed = unicodedata.normalize("NFD", text)
    assert unicodedata.normalize("NFC", parser(decomposed).to_conllu()) == parser(text).to_conllu()
    assert all(decomposed[word.start : word.end] == word.form for word in parser(decomposed).words)


@pytest.mark.parametrize("marks", [{"'": "’"}, {'"': "”"}, {'"': "“", "'": "‘"}, {" ": "\u00a0"}, {" ": "\u202f"}])
def test_curly_quotes_and_no_break_spaces_parse_as_plain_ones(parser, marks):
    def analysis(document):
        return [(s.starts, s.ends, s.upos, s.xpos, s.feats, s.heads, s.deprels) for s in document]

    text = "Mr. Lee's son didn't pay 5 dollars. \"We'll go,\" he said. It's the girls' \"big day\"."
    typed = text.translate(str.maketrans(marks))
    document = parser(typed)
    assert analysis(document) == analysis(parser(text))
    assert all(typed[word.start : word.end] == word.form for word in document.words)


@pytest.mark.parametrize("name", ["format2-fast", "format2-accurate"])
def test_lemmas_and_word_pieces_do_not_depend_on_how_accents_and_quotes_are_typed(name):
    parser = arcspan.load(Path(__file__).parents[1] / "saved" / f"{name}.arcspan")
    (plain,) = parser([["été", "l'"]], confidence=True)
    parser._annotator._lemmatizer._lexicon |= {f"{w.form}\t{w.upos}\t{w.xpos}": "known" for w in plain}
    (typed,) = parser([[unicodedata.normalize("NFD", "été"), "l’"]], confidence=True)
    assert (typed.lemmas, typed.misc) == (["known", "known"], plain.misc)


def test_a_multiword_token_is_cut_between_decomposed_accents():
    words = [unicodedata.normalize("NFD", word) for word in ("Güzel", "miş")]
    assert Expansions({}, {"miş": ["miş"]}).words_of("".join(words)) == words


def test_a_url_stops_at_the_marks_around_it(parser):
    found = parser("Try `https://a.com/x` or {https://a.com/y} or https://a.com/z—really").words
    assert [word.form for word in found if "/" in word.form] == [f"https://a.com/{page}" for page in "xyz"]


def test_ordinary_words_are_not_multiword_tokens(parser):
    assert not parser("Knowing that Donna would like its suburbs, he lost his wits.").sentences[0].multiwords


def test_an_opening_quote_starts_its_sentence(parser):
    assert forms(parser, "\"Really?\" she asked. 'Yes,' he said.")[-1][:2] == ["'", "Yes"]


def test_neighbouring_emoji_are_separate_tokens(parser):
    flags = ["\U0001f1eb\U0001f1f7", "\U0001f1e9\U0001f1ea"]
    assert forms(parser, "Go" + "".join(flags), format="lines") == [["Go", *flags]]


@pytest.mark.parametrize("case", [str, str.upper, lambda text: text.replace("'", "’")])
def test_multiword_tokens_keep_their_spelling_and_offsets(parser, case):
    text = case("The lighthousekeeper's cat won't eat.")
    (sentence,) = parser(text)
    assert sentence.forms == case("The lighthousekeeper 's cat wo n't eat .").split()
    assert [text[word.start : word.end] for word in sentence] == sentence.forms
    assert [(token.first, token.last) for token in sentence.multiwords] == [(2, 3), (5, 6)]


def test_the_splitter_never_passes_the_length_limit(parser):
    lengths = list(map(len, parser.split("and it's " * 4000)))
    assert max(lengths) <= 2000
    assert sum(len(sentence.tokens) for sentence in parser.split("and it's " * 4000)) == 8000


def test_a_long_paragraph_is_split_the_same_in_pieces(parser, monkeypatch):
    text = 'Mr. Lee didn\'t come, so we left.\r\nWas it late? "No," she said (at 5 p.m. or so). ' * 40 + "la " * 2500
    whole = list(parser.split(text))
    monkeypatch.setattr(text_format, "_FRAGMENT", 97)
    assert list(parser.split(text)) == whole


@pytest.mark.parametrize("format", ["text", "lines"])
def test_evidence_in_blocks_gives_the_same_result(parser, monkeypatch, format):
    text = 'Mr. Lee didn\'t come, so we left. Was it half-past? "No," she said (at 5 p.m. or so). ' * 30
    whole = list(parser.split(text, format))
    monkeypatch.setattr(tokenizer_stage, "_BLOCK", 61)
    assert list(parser.split(text, format)) == whole


def splitter(*treebanks):
    tokenizer = Tokenizer(*train_tokenizer(treebanks, epochs=5, seed=1))
    return lambda text: list(tokenizer.split_text(text_format.paragraphs([text])))


def learned(*sentences):
    return splitter(from_conllu("".join(sentences) * 30).sentences)


def tagged(text):
    sentence = Sentence.from_forms([pair.rpartition("/")[0] for pair in text.split()])
    sentence.xpos = [pair.rpartition("/")[2] for pair in text.split()]
    return sentence


PENN = [
    tagged("We/PRP fed/VBD the/DT wild/JJ -/HYPH type/NN mice/NNS (/-LRB- 5/CD %/NN )/-RRB- ./."),
    tagged("``/`` The/DT cat/NN 's/POS toy/NN did/VBD n't/RB fall/VB ,/, ''/'' she/PRP said/VBD ./."),
]


def test_penn_words_become_text_as_it_is_typed():
    heading, paragraph = paragraphs_of([tagged("Results/NNS"), *PENN])
    assert heading.text == "Results"
    assert paragraph.text == "We fed the wild-type mice (5%). ``The cat's toy didn't fall,'' she said."
    assert list(filter(None, paragraph.words)) == [["cat", "'s"], ["did", "n't"]]


def test_brackets_alone_teach_it_to_cut_typed_english():
    found = splitter(PENN * 100)("\"She'd feed the long-haired mice,\" he said. They’ll say we can't (or won't).")
    assert [" ".join(sentence.forms) for sentence in found] == [
        '" She \'d feed the long - haired mice , " he said .',
        "They ’ll say we ca n't ( or wo n't ) .",
    ]


def test_guessed_spacing_gives_way_to_recorded_spacing_in_one_language():
    spaced = [sentence.copy() for sentence in PENN]
    for sentence in spaced:
        sentence.misc[-2] = "SpaceAfter=No"
    chinese = [tagged("我们/PN 喜欢/VV 猫/NN")]
    assert list(training_paragraphs([spaced, PENN])) == list(paragraphs_of(spaced))
    assert [paragraph.text for paragraph in training_paragraphs([spaced, chinese])][-1] == "我们喜欢猫"


def test_it_splits_prefixes_from_new_stems():
    stems = ["".join(letters) for letters in itertools.product("bdgk", "aeiu", "lmn")]
    rows = (conllu(f"1 {stem}o", f"2-3 wa{stem}", "2 wa", f"3 {stem}", "4 .") for stem in stems)
    (sentence,) = splitter(from_conllu("".join(rows)).sentences)("pilo wapor .")
    assert sentence.forms == ["pilo", "wa", "por", "."]


def test_known_words_are_found_around_each_place():
    (paragraph,) = paragraphs_of([tagged("我们/PN 图书馆/NN 书/NN")])
    table = evidence.lexicon_table(TokenCounts([paragraph]).lexicon())
    settled = np.array([CUT, *[FREE] * 6], np.int8)
    values = evidence.cut_evidence(encode("去图书馆我们"), settled, np.arange(1, 6), table)
    found = {name: values[:, evidence.CUT_COLUMNS.index(name)].tolist() for name in ("ending", "starting", "across")}
    assert found == {"ending": [0, 0, 1, 3, 0], "starting": [3, 1, 0, 2, 0], "across": [0, 3, 3, 0, 2]}


def test_one_word_is_enough_to_train_on():
    assert [sentence.forms for sentence in splitter([tagged("Hello/UH")])("Hello")] == [["Hello"]]


def test_it_learns_a_language_without_spaces():
    split = learned(conllu("1 我们", "2 喜欢", "3 猫", "4 。"), conllu("1 猫", "2 看见", "3 我们", "4 。"))
    assert [sentence.forms for sentence in split("猫喜欢我们。我们看见猫。")] == [
        ["猫", "喜欢", "我们", "。"],
        ["我们", "看见", "猫", "。"],
    ]


def test_it_learns_contractions_that_are_not_substrings_and_spaces_in_words():
    first = conllu("1 Parle", "2-3 du", "2 de", "3 le", "4 chat _ _ SpaceAfter=No", "5 .")
    second = conllu("1-2 Du", "1 De", "2 le", "3 riz", "4 à", "5 12~500 _ _ SpaceAfter=No", "6 .").replace("~", " ")
    one, two = learned(first, second)("Parle du chat. Du riz à 34\n800.")
    assert (one.forms, two.forms) == (["Parle", "de", "le", "chat", "."], ["De", "le", "riz", "à", "34 800", "."])
    assert [(word.start, word.end) for word in one.words[1:3]] == [(6, 8), (6, 8)]
    number = next(iter(learned(first, second)("Du riz à 34\u202f800."))).words[-2]
    assert (number.form, number.misc) == ("34 800", r"SpaceAfter=No|SpacesInToken=34\u202F800")


def test_half_a_character_is_refused(parser):
    with pytest.raises(arcspan.InputError, match="character 3"):
        parser("caf\udce9")
