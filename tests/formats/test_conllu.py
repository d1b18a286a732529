import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import conllu, from_conllu, sentences, toy_treebank

import arcspan
from arcspan.formats.jsonl import format_jsonl, read_jsonl

CLEAN = toy_treebank(3, seed=5)


@given(st.lists(sentences(), max_size=3))
def test_round_trip(given_sentences):
    assert from_conllu(arcspan.Document(given_sentences).to_conllu()).sentences == given_sentences


@given(sentences())
def test_json_lines_round_trip(sentence):
    (read,) = read_jsonl([format_jsonl(sentence)])
    if not sentence.comments:
        read.comments = []  # It gains the text that was rebuilt for the record.
    assert read == sentence


def test_json_lines_as_a_data_frame_writes_them():
    (sentence,) = read_jsonl(['{"words": [{"id": 1.0, "form": "12", "upos": " NUM ", "head": "0"}]}'])
    assert (sentence.forms, sentence.upos, sentence.heads) == (["12"], ["NUM"], [0])


def test_another_reader_agrees():
    import conllu as peer

    ours = from_conllu(CLEAN)
    for sentence, theirs in zip(ours, peer.parse(ours.to_conllu()), strict=True):
        words = [word for word in theirs if isinstance(word["id"], int)]
        assert [(word.form, word.head) for word in sentence] == [(word["form"], word["head"]) for word in words]


@pytest.mark.parametrize(
    "untidy",
    [
        CLEAN.replace("\n\n", "\n\t\n", 1).replace(".\t_\n\n", ".\t_\n\n\n").rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n\n", "\n"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.replace("\t", " "),
        CLEAN.replace("\t", " \t "),
        CLEAN.expandtabs(8),
        CLEAN + "# The end.\n",
        "\ufeff" + CLEAN.replace("\n#", "\n\ufeff#"),
    ],
)
def test_untidy_files_give_the_clean_result(untidy, tmp_path):
    (tmp_path / "in.conllu").write_bytes(untidy.encode())
    assert arcspan.read(tmp_path / "in.conllu").to_conllu() == CLEAN


def test_empty_nodes_stay_in_place_even_inside_a_range():
    text = conllu(
        "0.1 so",
        "1-2 cannot",
        "1 can 0 root",
        "1.1 go",
        "2 not 1 advmod",
        "2.1 stay",
        "2.2 here",
        "3-4 it's",
        "3 it 1 dep",
        "4 's 1 dep",
    )
    document = from_conllu(text)
    assert document.to_conllu() == text
    assert document.sentences[0].forms == ["can", "not", "it", "'s"]
    assert set(arcspan.evaluate(document, document).values()) == {100}


@pytest.mark.parametrize("tab", ["\t", "   "])
def test_a_space_inside_a_form_is_kept(tab):
    word = from_conllu(tab.join(["1", "12 500", "12 500", "NUM", "_", "_", "0", "root", "_", "_"])).words[0]
    assert (word.form, word.lemma, word.upos) == ("12 500", "12 500", "NUM")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (conllu("1 a 0 root") + "1\tb\t_\n", 3, "10 columns"),
        (conllu("1 a 0 root", "3 b 1 dep"), 2, "where word 2 should be"),
        (conllu("# c", "1 a 0 root", "2 b 7 dep"), 3, "HEAD is '7'"),
        ("1\t12 500\t12500\tNUM\tCD\t_\t0\troot\t_\t\n", 1, "10 columns"),
        ('"1"' + conllu("1 a 0 root")[1:], 1, "without quotes"),
        (conllu("1 a x root"), 1, "HEAD is 'x'"),
        (conllu("1-3 abc", "1 a 0 root", "2 b 1 dep"), 1, "past the last word"),
        (conllu("1-2 ab", "1 a 0 root", "2-3 bc", "2 b 1 dep", "3 c 1 dep"), 3, "overlaps"),
        (conllu("1 a 0 root").replace("\ta\t_", "\ta b\t"), 1, "LEMMA is empty"),
        (conllu("1 a 0 root") + "# text = cut short\n", 3, "ends before"),
    ],
)
def test_faults_are_named_with_their_line(text, line, cause):
    with pytest.raises(arcspan.InputError, match=f"sample.conllu, line {line}: .*{cause}"):
        from_conllu(text)


@pytest.mark.parametrize(
    "record",
    [
        "{",
        "[]",
        '{"words": []}',
        '{"words": [{"id": 2, "form": "a"}]}',
        '{"words": [{"id": 1.5, "form": "a"}]}',
        '{"words": [{"id": 1, "form": " "}]}',
        '{"words": [{"id": 1, "form": "a\\tb"}]}',
    ],
)
def test_bad_json_lines_are_named(record):
    with pytest.raises(arcspan.InputError, match=r"in\.jsonl, line 2"):
        list(read_jsonl(["\n", record], "in.jsonl"))
