import pickle
import random
import subprocess
import sys

import pytest
import spacy
from spacy.matcher import DependencyMatcher
from spacy.tokens import Doc, DocBin

import arcspan
from arcspan.integrations.spacy.filling import fill

TEXT = "  Carol won't eat the state-of-the-art chips.\n\nThey were\u00a0cooked by  Bob.\r\n"
BRACKETS = "(ROOT (S (NP (DT the) (NN owl)) (VP (VBD saw) (NP (DT a) (NN vole))) (. .)))\n" * 5


def pipeline(language="xx", **config):
    nlp = spacy.blank(language)  # Its tokenizer is quick to build, as it has few rules.
    nlp.add_pipe("arcspan", config=config)
    return nlp


def rows(doc):
    return [(t.text, t.tag_, t.pos_, str(t.morph), t.lemma_, t.head.i, t.dep_, t.is_sent_start) for t in doc]


@pytest.fixture(scope="module")
def nlp():
    return pipeline("en")


@pytest.fixture(scope="module")
def bracket_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("brackets")
    (folder / "train.ptb").write_text(BRACKETS)
    arcspan.train([folder / "train.ptb"], dev=folder / "train.ptb", output=folder / "m.arcspan", recipe="pcfg")
    return folder / "m.arcspan"


def test_a_doc_holds_the_parsers_own_analysis(nlp, parser):
    doc, expected = nlp(TEXT), parser(TEXT)
    assert doc.text == TEXT
    assert [
        (t.idx, t.text, t.lemma_, t.pos_, t.tag_, t.morph.to_dict(), t.dep_.lower(), t.head.idx)
        for t in doc
        if not t.is_space
    ] == [
        (w.start, w.form, w.lemma, w.upos, w.xpos, w.features, w.deprel, (w.parent or w).start) for w in expected.words
    ]
    assert [" ".join(sentence.text.split()) for sentence in doc.sents] == [sentence.text for sentence in expected]
    assert {(t.pos_, t.tag_, t.dep_) for t in doc if t.is_space} == {("SPACE", "_SP", "dep")}
    assert [sentence.root.dep_ for sentence in doc.sents] == ["ROOT", "ROOT"]


def test_any_text_is_unchanged_and_wholly_annotated(nlp):
    chance = random.Random(0)
    parts = [" ", " ", "\n", "\n\n", "\t", "\ufeff", "\x07", "\u00a0", "won't", "Go.", "é", "e\u0301", "🦕", "_", "du"]
    texts = ["", " ", "\n\n", *("".join(chance.choices(parts, k=chance.randint(1, 9))) for _ in range(200))]
    for text, doc in zip(texts, nlp.pipe(texts), strict=True):
        assert doc.text == text
        assert doc.has_annotation("DEP", require_complete=True)
        assert all(sum(token.head == token for token in sentence) == 1 for sentence in doc.sents)


def test_given_tokens_and_sentence_starts_stay(nlp):
    words = ["Pay", "12 500", "crowns", ".", "She", "won't", "."]
    doc = nlp(Doc(nlp.vocab, words))
    assert [token.text for token in doc] == words
    assert [len(sentence) for sentence in doc.sents] == [4, 3]
    doc = nlp(Doc(nlp.vocab, words, sent_starts=[True, None, True, None, False, False, False]))
    assert [len(sentence) for sentence in doc.sents] == [2, 5]


def test_earlier_components_and_changed_tokenizers_keep_their_tokens(tmp_path):
    ruled = spacy.blank("xx")
    ruled.add_pipe("entity_ruler").add_patterns([{"label": "DISH", "pattern": "fish pie"}])
    ruled.add_pipe("merge_entities")
    ruled.add_pipe("arcspan")
    doc = ruled("We ate fish pie.")
    assert (doc.ents[0].text, doc[2].text, doc[2].head.text) == ("fish pie", "fish pie", "ate")
    special = spacy.blank("xx")
    special.tokenizer.add_special_case("gimme", [{"ORTH": "g"}, {"ORTH": "imme"}])
    special.add_pipe("arcspan")
    special.to_disk(tmp_path)
    assert special("gimme")[0].text == spacy.load(tmp_path)("gimme")[0].text == "g"


def test_a_token_of_several_words_takes_the_highest(nlp):
    sentence = arcspan.Sentence.from_forms(["parle", "de", "le", "vin", "rouge"])
    sentence.heads, sentence.deprels = [0, 4, 2, 1, 3], ["root", "case", "det", "obl", "amod"]
    doc = Doc(nlp.vocab, ["parle", "du", "vin", "rouge"])
    fill(doc, [sentence], [0, 1, 1, 2, 3])
    assert [(token.head.i, token.dep_) for token in doc] == [(0, "ROOT"), (2, "case"), (0, "obl"), (1, "amod")]


def test_a_sentence_past_the_limit_is_left_unparsed(nlp):
    doc = nlp(Doc(nlp.vocab, ["Go"] + ["la"] * 2001, sent_starts=[True, True] + [False] * 2000))
    assert [len(sentence) for sentence in doc.sents] == [1, 2001]
    assert (doc[0].dep_, doc[5].dep_) == ("ROOT", "")


def test_pipe_and_storage():
    nlp = pipeline()
    texts = [TEXT, "", "Bees hum."] * 2
    docs = [nlp(text) for text in texts]
    expected = list(map(rows, docs))
    assert list(map(rows, nlp.pipe(texts))) == expected
    assert list(map(rows, nlp.pipe(texts, n_process=2, batch_size=2))) == expected
    assert [context for _, context in nlp.pipe(zip(texts, "abcdef"), as_tuples=True)] == list("abcdef")
    stored = DocBin(docs=docs, store_user_data=True).to_bytes()
    assert list(map(rows, DocBin().from_bytes(stored).get_docs(nlp.vocab))) == expected
    assert rows(pickle.loads(pickle.dumps(docs[0]))) == expected[0]
    assert rows(pickle.loads(pickle.dumps(nlp))(TEXT)) == expected[0]
    assert rows(pipeline(tokenize=False).from_bytes(nlp.to_bytes())(TEXT)) == expected[0]


def test_spacys_own_tools(nlp):
    doc = nlp("The old letter was written by Carol Smith.")
    matcher = DependencyMatcher(nlp.vocab)
    verb = {"RIGHT_ID": "verb", "RIGHT_ATTRS": {"POS": "VERB"}}
    subject = {"LEFT_ID": "verb", "REL_OP": ">", "RIGHT_ID": "subject", "RIGHT_ATTRS": {"DEP": "nsubj:pass"}}
    matcher.add("passive", [[verb, subject]])
    assert [tokens for _, tokens in matcher(doc)] == [[4, 2]]
    assert "nsubj:pass" in spacy.displacy.render(doc, jupyter=False)
    assert [chunk.text for chunk in doc.noun_chunks] == ["The old letter", "Carol Smith"]


def test_a_component_from_another_pipeline_brings_its_noun_chunks(nlp):
    other = spacy.blank("xx")
    other.add_pipe("arcspan", source=nlp)
    assert [chunk.text for chunk in other("We saw the old letter.").noun_chunks] == ["We", "the old letter"]


def test_trees(bracket_model):
    nlp = pipeline(model=str(bracket_model), tokenize=False)
    nlp.add_pipe("sentencizer", first=True)
    doc = nlp("the owl saw a vole . the vole  saw a owl .")
    first, second = doc.sents
    assert f"{first._.tree}\n" == BRACKETS.splitlines(keepends=True)[0]
    assert str(doc[6:8]._.tree) == str(doc[6:9]._.tree) == "(NP (DT the) (NN vole))"
    assert doc[1:3]._.tree is doc[3:8]._.tree is doc[8:9]._.tree is doc[2:2]._.tree is None
    stored = DocBin(docs=[doc], store_user_data=True).to_bytes()
    (back,) = DocBin().from_bytes(stored).get_docs(spacy.Vocab())
    assert back[6:]._.tree == second._.tree
    assert Doc.from_docs([doc, doc])[len(doc) + 6 :]._.tree == second._.tree
    doc.user_data.clear()
    assert second._.tree == back[6:]._.tree  # Parsed on demand.
    back.user_data.clear()
    with pytest.raises(arcspan.ArcspanError, match="constituents"):
        _ = back[6:]._.tree


def test_a_saved_pipeline_loads_in_a_new_process_without_its_first_model(bracket_model, tmp_path):
    (model := tmp_path / "gone.arcspan").write_bytes(bracket_model.read_bytes())
    nlp = pipeline(model=str(model))
    nlp.to_disk(tmp_path / "saved")
    model.unlink()
    code = "import sys, spacy; print(next(spacy.load(sys.argv[1])('the owl saw a vole .').sents)._.tree)"
    hidden = "import sys; sys.modules['torch'] = None; "  # spaCy would import it, which is slow.
    done = subprocess.run([sys.executable, "-c", hidden + code, tmp_path / "saved"], capture_output=True, text=True)
    assert done.stdout == f"{next(nlp('the owl saw a vole .').sents)._.tree}\n", done.stderr
