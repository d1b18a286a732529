"""Training for the paper's tables. Whatever is finished stays in the work folder and is not trained again."""

import json
import lzma
import resource
import time
from functools import cached_property
from pathlib import Path

import arcspan


class Models:
    """The models of one treebank. The ablations share the main run's first-order network."""

    def __init__(self, data: Path, name: str, work: Path):
        self.data, self.name, self.work = data, name, work

    def _path(self, suffix):
        return self.work / f"{self.name}.{suffix}"

    def _cached(self, suffix, compute):
        path = self._path(f"{suffix}.json")
        if not path.exists():
            started = time.process_time()
            facts = compute()
            path.write_text(json.dumps(facts | {"minutes": (time.process_time() - started) / 60}))
        return json.loads(path.read_text())

    @cached_property
    def _treebanks(self):
        from arcspan.training.treebanks import read_checked

        return [read_checked(self.data / self.name / f"{split}.conllu.xz", "utf-8") for split in ("train", "dev")]

    def _checkpoint(self, run):
        from arcspan.training.checkpoint import Checkpoint

        return Checkpoint(self._path(run), run)

    def _train_orders(self, checkpoint, **settings):
        from arcspan.training.paper import train_orders
        from arcspan.training.recipe import load_recipe

        train, dev = self._treebanks
        return train_orders(train.sentences, dev.sentences, load_recipe("paper", settings), checkpoint).about

    def first_order(self):
        return self._cached("o1", lambda: self._train_orders(self._checkpoint("main"), orders="o1"))

    def with_word2vec(self):
        path = self.work / "word2vec.bin"
        if not path.exists():
            _train_word2vec(self.data / "en_raw", path)
        return self._cached(
            "word2vec", lambda: self._train_orders(self._checkpoint("word2vec"), orders="o1", embeddings=path)
        )

    def siblings(self, threshold):
        def train():
            checkpoint = self._checkpoint("main" if threshold == 0.001 else f"o2sib-{threshold}")
            checkpoint.save("o1", **self._checkpoint("main").load("o1"))
            return self._train_orders(checkpoint, orders="o1,o2sib", prune=threshold)

        self.first_order()
        return self._cached(f"o2sib-{threshold}", train)

    def whole(self):
        """The model that `arcspan train --recipe paper` makes, and the CPU minutes and memory that it took."""

        def train():
            from arcspan.training.finishing import finish
            from arcspan.training.paper import train_paper
            from arcspan.training.recipe import load_recipe

            (train, dev), recipe = self._treebanks, load_recipe("paper")
            trained = train_paper(train.sentences, dev.sentences, recipe, self._checkpoint("main"))
            finish(trained.exported(train.sentences, recipe.seed), [train], [dev], recipe).save(self._path("arcspan"))
            return {"gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}

        steps = [self.first_order(), self.siblings(0.001), self._cached("rest", train)]
        return arcspan.load(self._path("arcspan")), sum(step["minutes"] for step in steps), steps[-1]["gigabytes"]

    def udpipe(self):
        import udpipe_peer

        if not self._path("udpipe").exists():
            udpipe_peer.train(self.data / self.name, self._path("udpipe"))
        return udpipe_peer.load(self._path("udpipe"))


def _train_word2vec(folder: Path, path: Path):
    """gensim's defaults at 50 dimensions, on text split by the bundled tokenizer."""
    from gensim.models import Word2Vec

    parser = arcspan.load()
    texts = (lzma.decompress(file.read_bytes()).decode() for file in sorted(folder.glob("*.txt.xz")))
    sentences = [sentence.forms for text in texts for sentence in parser.split(text.replace("\n", "\n\n"))]
    Word2Vec(sentences, vector_size=50, workers=1, seed=1).wv.save_word2vec_format(str(path), binary=True)
