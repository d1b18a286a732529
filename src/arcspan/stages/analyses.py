"""From weighed trees to sentences: one for each analysis, with its probabilities and rank written in."""

import math
from collections.abc import Sequence
from itertools import islice

import numpy as np

from arcspan.chart.forest import Scores
from arcspan.draw.markup import plain_probability
from arcspan.stages.batch import Batch
from arcspan.stages.probabilities import attribute_texts, with_attributes
from arcspan.stages.search import Analyses, Search
from arcspan.stages.tree_odds import Weighed
from arcspan.syntax.sentence import Sentence
from arcspan.syntax.spans import spans_of
from arcspan.syntax.transforms import is_preterminal
from arcspan.syntax.tree import Tree

_OPENINGS = ("newdoc", "newpar")


def dependency_analyses(
    batch: Batch, trees: Weighed, labels: list[str], label_probs: Scores | None, tag_probs: Scores | None
) -> list[Analyses]:
    """`labels` and their probabilities follow the words of all the trees; `tag_probs`, those of the batch."""
    has_head = trees.heads >= 0
    heads: list[int | None] = trees.heads[has_head].tolist()
    texts = []
    if label_probs is not None and tag_probs is not None:
        of_tag = np.zeros((len(has_head), 1, batch.size))
        of_tag.put(batch.positions, tag_probs)
        tag_probs = np.broadcast_to(of_tag, has_head.shape)[has_head]
        texts = attribute_texts(
            {"HeadProb": trees.head_probs[has_head], "LabelProb": label_probs, "TagProb": tag_probs}
        )
    ranked, end = [], 0
    for sentence, log_probs in zip(batch.sentences, trees.log_probs.tolist()):
        analyses: Analyses = []
        length, misc = len(sentence.forms), sentence.misc
        for log_prob in log_probs:
            if log_prob == -math.inf:
                break
            analysis = sentence.copy() if analyses else sentence
            start, end = end, end + length
            analysis.heads, analysis.deprels = heads[start:end], labels[start:end]
            if texts:
                analysis.misc = with_attributes(misc, texts[start:end])
            analyses.append((log_prob, analysis))
        ranked.append(analyses)
    return ranked


def with_trees(
    batch: Batch, ranked: list[Analyses] | None, trees: Sequence[list[tuple[float, Tree]]]
) -> list[Analyses]:
    """Give each analysis the constituency tree of its rank, so that no tree of either kind comes twice."""
    if ranked is None:
        ranked = [[(0.0, one)] + [(0.0, one.copy()) for _ in own[1:]] for one, own in zip(batch.sentences, trees)]
    for analyses, own in zip(ranked, trees):
        del analyses[len(own) :]
        for rank, ((log_prob, sentence), (tree_log_prob, tree)) in enumerate(zip(analyses, own)):
            sentence.tree = tree
            analyses[rank] = log_prob + tree_log_prob, sentence
    return ranked


def add_comments(analyses: Analyses, index: int, search: Search) -> list[Sentence]:
    """The sentences, commented. `index` is their place in the input, which names them if nothing else does."""
    best = analyses[0][1]
    if len(analyses) > 1:
        shared = [line for line in best.comments if not line[1:].lstrip().startswith(_OPENINGS)]
        place = next((at for at, line in enumerate(shared) if line[1:].partition("=")[0].strip() == "sent_id"), None)
        before, after = ([], shared) if place is None else (shared[:place], shared[place + 1 :])
        name = best.id or str(index + 1)
        if place is None:
            best.comments.insert(len(best.comments) - len(shared), f"# sent_id = {name}")
    for rank, (log_prob, sentence) in enumerate(analyses, 1):
        if rank > 1:
            sentence.comments = [*before, f"# sent_id = {name}.rank{rank}", *after]
        if search.k_best:
            sentence.comments += f"# rank = {rank}", f"# log_prob = {log_prob:z.4f}"
        if search.confidence:
            sentence.comments.append(f"# confidence = {plain_probability(log_prob, 4)}")
            if search.constituents and sentence.tree and (phrases := _phrase_probabilities(sentence.tree)):
                sentence.comments.append(f"# phrase_probs = {phrases}")
    return [sentence for _, sentence in analyses]


def _phrase_probabilities(tree: Tree) -> str:
    """`NP[1-2]=0.998 …`, with the ids of each phrase's first and last word."""
    nodes = (node for node in islice(tree.subtrees(), 1, None) if not is_preterminal(node))
    spans = (span for span in spans_of(tree) for _ in span.labels)
    return " ".join(
        f"{node.label}[{span.start + 1}-{span.end}]={math.exp(node.log_prob):.3f}"
        for node, span in zip(nodes, spans)
        if node.log_prob is not None
    )
