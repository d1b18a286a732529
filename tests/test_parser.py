import itertools
import pickle
import random
import zipfile
from collections import Counter

import pytest
from oracles import is_projective, is_tree
from samples import conllu, from_conllu

import arcspan
from arcspan.model_file import BUNDLED
from arcspan.parser import Report
from arcspan.stages import dependencies

ORDERS = ["o1", "o2sib", "o2g", "o3g"]
WORDS = "the old man saw a dog with her telescope and ran , to Paris quickly . Zorblax 12 is that".split()  # noqa: SIM905


def word_salad(count, longest):
    draw = random.Random(0)
    return [draw.choices(WORDS, k=draw.randint(1, longest)) for _ in range(count)]


def assert_well_formed(sentence):
    assert sentence.heads.count(0) == 1
    assert [word.id for word in sentence if word.deprel == "root"] == [sentence.root.id]
    assert len(sentence.root.subtree) == len(sentence)
    assert "_" not in sentence.upos + sentence.deprels
    assert max(Counter(word.head for word in sentence if word.deprel == "nsubj").values(), default=0) <= 1


@pytest.mark.parametrize("order", ORDERS)
def test_an_easy_sentence_is_parsed_rightly(parser, order):
    (sentence,) = parser("The children ate two apples.", order=order)
    assert sentence.lemmas == ["the", "child", "eat", "two", "apple", "."]
    assert sentence.upos == ["DET", "NOUN", "VERB", "NUM", "NOUN", "PUNCT"]
    assert sentence.heads == [2, 3, 0, 5, 3, 3]
    assert sentence.deprels == ["det", "nsubj", "root", "nummod", "obj", "punct"]
    assert sentence.words[1].features == {"Number": "Plur"}


def test_new_words_get_lemmas_by_edits(parser):
    assert parser([["She", "glorped", "the", "wuggeries"]]).sentences[0].lemmas[3] == "wuggery"


@pytest.mark.parametrize("projective", [True, False])
@pytest.mark.parametrize("order", ORDERS)
def test_every_tree_is_well_formed_and_the_same_alone_or_in_a_batch(parser, order, projective):
    awkward = ["Doors Open Noon Tickets Sold Out Bring Cash", "The fence the goat the vet treated kicked fell ."]
    given = [*word_salad(150, 40), *map(str.split, awkward)]
    for words, sentence in zip(given, parser(given, order=order, projective=projective), strict=True):
        assert_well_formed(sentence)
        assert is_projective(sentence.heads) or not projective
        (alone,) = parser([words], order=order, projective=projective)
        alone.comments = sentence.comments
        assert alone == sentence


def test_given_words_are_not_split_again(parser):
    (sentence,) = parser([["Pay", "12 500", "crowns", ".", "Thanks"]])
    assert sentence.forms == ["Pay", "12 500", "crowns", ".", "Thanks"]
    assert_well_formed(sentence)


@pytest.mark.parametrize("bad", [["flat", "list"], [["a\tb"]], [[""]], [[1]], [["a\u2028b"]], b"bytes", None, 3])
def test_bad_input_is_refused(parser, bad):
    with pytest.raises(arcspan.InputError):
        parser(bad)


@pytest.mark.parametrize(
    "option", [{"order": "o4"}, {"prune": 2}, {"keep": "form"}, {"format": "xml"}, {"jobs": 0}, {"ordre": "o1"}]
)
def test_bad_options_are_refused(parser, option):
    with pytest.raises(arcspan.OptionError):
        parser("Text.", **option)


def test_long_sentences_are_parsed_whole_beside_short_ones(parser):
    texts = [
        "We packed " + "figs , " * 600 + "and tea .",
        "the bell rang and " * 160 + "we left",
        *["It rained ."] * 60,
    ]
    documents = list(parser.pipe(texts))
    assert [[len(sentence) for sentence in document] for document in documents] == [[1205], [642], *[[3]] * 60]
    for document in documents:
        assert_well_formed(document.sentences[0])


def test_the_length_limit(parser, caplog):
    report = Report()
    longest, too_long, short = parser.stream(parser.split([["we", "sang"] * 1000, ["la"] * 2001, ["Go"]]), report)
    assert_well_formed(longest)
    assert (set(too_long.heads), short.heads, report.unparsed) == ({None}, [0], 1)
    assert "sentence 2: left unparsed: 2,001 words" in caplog.text


def test_a_tight_edge_budget_tightens_pruning_one_sentence_at_a_time(parser, monkeypatch):
    monkeypatch.setattr(dependencies, "MAX_EDGES", 300)
    given = word_salad(40, 20)
    for words, sentence in zip(given, parser(given, prune=0)):
        assert_well_formed(sentence)
        assert parser([words], prune=0).sentences[0].heads == sentence.heads


def test_pipe_is_lazy_and_keeps_order(parser):
    texts = (f"Room {number} is free." if number % 3 else "" for number in itertools.count())
    documents = list(itertools.islice(parser.pipe(texts), 4))
    assert [[sentence.text for sentence in document] for document in documents] == [
        [],
        ["Room 1 is free."],
        ["Room 2 is free."],
        [],
    ]


def test_threads_and_pickling_change_nothing(parser):
    given = word_salad(3000, 12)
    assert pickle.loads(pickle.dumps(parser))(given, jobs=2) == parser(given)


def test_only_predicted_columns_change(parser):
    text = conllu(
        "# sent_id = k1", "# note = a=b", "1 We _ _ Gloss=us", "2-3 cannot", "2 can", "3 not", "3.1 go", "4 stay"
    )
    document = from_conllu(text)
    parsed = parser(document)
    assert document.to_conllu() == text
    assert parsed.sentences[0].heads == [4, 4, 4, 0]

    def unpredicted(conllu_text):
        return [row[:2] + row[8:] for line in conllu_text.split("\n") if (row := line.split("\t"))[0] != "3.1"]

    assert unpredicted(parsed.to_conllu()) == unpredicted(text)


def test_only_a_changed_tree_loses_its_enhanced_graph_and_stale_probabilities_go(parser):
    (right,) = parser("We sang.")
    right.deps = ["2:nsubj", "0:root", "2:punct"]
    right.misc[0] = "HeadProb=0.5|Gloss=us"
    wrong = right.copy()
    wrong.heads[2] = 1
    report = Report()
    kept, changed = parser.stream([right, wrong], report)
    assert (kept.deps, changed.deps, report.enhanced_graphs_dropped) == (right.deps, ["_"] * 3, 1)
    assert kept.misc[0] == "Gloss=us"


@pytest.mark.parametrize("order", ["o1", "o3g"])
@pytest.mark.parametrize("given", [[2, 3, 0, 7, 6, 7, 2], [None, None, 0, None, None, None, 2], [7, *[None] * 6]])
def test_kept_heads_bind_the_tree_even_when_they_cross(parser, order, given):
    sentence = arcspan.Sentence.from_forms(["A", "rumour", "spread", "that", "the", "mill", "closed"])
    sentence.heads = given
    (parsed,) = parser(sentence, keep="head", order=order)
    assert is_tree(parsed.heads)
    assert_well_formed(parsed)
    assert all(head in (None, found) for head, found in zip(given, parsed.heads))


def test_kept_labels_may_repeat_and_push_out_a_predicted_one(parser):
    def labels(*rows):
        return parser(from_conllu(conllu(*rows)), keep="head,deprel").sentences[0].deprels

    assert labels("1 Ann 3 nsubj", "2 Bob 3 nsubj", "3 ran") == ["nsubj", "nsubj", "root"]
    assert labels("1 She 2", "2 saw", "3 him 2 nsubj").count("nsubj") == 1
    assert labels("1 She _ root", "2 sang")[0] == "root"


def test_a_surprising_kept_tag_brings_common_features(parser):
    (sentence,) = parser("I saw it")
    sentence.upos[1] = "NOUN"
    assert parser(sentence, keep="upos").words[1].feats in ("Number=Sing", "Number=Plur")


def test_checked_words_keep_their_values_and_a_kept_tag_binds_the_others(parser):
    (sentence,) = parser("They can fish.")
    fish = sentence.words[2]
    fish.upos, fish.xpos, fish.feats, fish.head, fish.deprel, fish.misc = ("NOUN", "_", "_", 2, "obj", "Checked=Yes")
    fish = parser(sentence).words[2]
    assert (fish.upos, fish.xpos[:2], fish.feats, fish.head, fish.deprel) == ("NOUN", "NN", "_", 2, "obj")


@pytest.mark.parametrize(("rows", "cause"), [(("1 a 2", "2 b 1", "3 c"), "cycle"), (("1 a 0", "2 b 0"), "one root")])
def test_impossible_kept_heads_are_named(parser, rows, cause):
    with pytest.raises(arcspan.InputError, match=f"line 1: sentence s9: .*{cause}"):
        parser(from_conllu(conllu("# sent_id = s9", *rows)), keep="head")


def rewritten(path, changes):
    with zipfile.ZipFile(BUNDLED) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            if (data := changes.get(name, lambda data: data)(old.read(name))) is not None:
                new.writestr(name, data)
    return path


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("manifest.json", lambda data: data.replace(b'"format_version":2', b'"format_version":99'), "upgrade arcspan"),
        ("manifest.json", lambda data: data[:500], "damaged at manifest.json"),
        ("manifest.json", lambda data: data.replace(b'"root":"root"', b'"root":7'), "damaged: .*root"),
        ("vocabulary.npy", lambda data: data.replace(b"'<i8'", b"'|O' "), "damaged at vocabulary.npy"),
        ("end_templates.npy", lambda data: data[:-4] + b"\xff\xff\xff\x7f", "damaged"),
        ("labels.onnx", lambda data: None, "'labels' is missing"),
        ("encode.onnx", lambda data: data[:1000], "'encode' cannot be run"),
    ],
)
def test_a_damaged_model_is_named(tmp_path, member, change, message):
    with pytest.raises(arcspan.ModelError, match=f"bad.arcspan: .*{message}"):
        arcspan.load(rewritten(tmp_path / "bad.arcspan", {member: change}))("Text.")


def test_a_cut_or_corrupted_file_is_named(tmp_path):
    data, path = BUNDLED.read_bytes(), tmp_path / "bad.arcspan"
    middle = len(data) // 2
    for damaged, message in (
        (data[:middle], "cut short"),
        (data[:middle] + b"????" + data[middle + 4 :], "damaged at"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(arcspan.ModelError, match=message):
            arcspan.load(path)
