"""UDPipe 1's transition-based parser, trained and run on given tags."""

from pathlib import Path

from ufal import udpipe

import arcspan


def _sentences(document):
    reader = udpipe.InputFormat.newConlluInputFormat()
    reader.setText(document.to_conllu())
    sentences = udpipe.Sentences()
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)
    return sentences


def train(treebank: Path, model: Path):
    """The parser alone, with its default settings. Dev chooses the iteration."""
    train_set, dev_set = (_sentences(arcspan.read(treebank / f"{name}.conllu.xz")) for name in ("train", "dev"))
    error = udpipe.ProcessingError()
    trained = udpipe.Trainer.train("morphodita_parsito", train_set, dev_set, "none", "none", "", error)
    if error.occurred():
        raise RuntimeError(error.message)
    model.write_bytes(trained)


def load(model: Path):
    """A function from CoNLL-U to CoNLL-U."""
    loaded = udpipe.Model.load(str(model))
    pipeline = udpipe.Pipeline(loaded, "conllu", udpipe.Pipeline.NONE, udpipe.Pipeline.DEFAULT, "conllu")
    return lambda conllu, keep_alive=loaded: pipeline.process(conllu)
