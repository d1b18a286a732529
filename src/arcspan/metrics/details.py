"""Where a system goes wrong: tables by label and by length, and the commonest confusions."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from arcspan.metrics.alignment import ROOT, Span
from arcspan.metrics.brackets import BracketMatch, unmatched
from arcspan.metrics.dependencies import Counts, WordMatches

Row = dict[str, str | int | float]
Tables = dict[str, list[Row]]

_ARC_LENGTHS = (1, 2, 6)  # The upper ends of the bins.
_SENTENCE_LENGTHS = (10, 20, 30, 40)
_CONFUSIONS = 10


def _bin_names(ends: Sequence[int]) -> list[str]:
    return [*(f"{a + 1}-{b}" if a + 1 < b else str(b) for a, b in pairwise([0, *ends])), f"{ends[-1] + 1}+"]


def dependency_tables(matches: WordMatches) -> Tables:
    gold, system = matches.gold, matches.system
    gold_words = [word for word, is_scored in enumerate(gold.is_scored) if is_scored]
    system_words = [word for word, is_scored in enumerate(system.is_scored) if is_scored]
    right_heads, right_arcs = matches.right_heads & set(gold_words), matches.right_arcs & set(gold_words)
    gold_lengths, system_lengths = map(_arc_lengths, (matches.gold_corpus.heads, matches.system_corpus.heads))
    for g, s in matches.pairs:
        if g in right_heads:
            system_lengths[s] = gold_lengths[g]  # They differ where the words between them do.
    tag = "upos" if set(gold.upos) != {"_"} else "xpos"
    return {
        "arcs by label": _rows(
            "label",
            Counter(gold.labels[word] for word in right_arcs),
            Counter(gold.labels[word] for word in gold_words),
            Counter(system.labels[word] for word in system_words),
        ),
        "heads by arc length": _rows(
            "length",
            Counter(gold_lengths[word] for word in right_heads),
            Counter(gold_lengths[word] for word in gold_words),
            Counter(system_lengths[word] for word in system_words),
            ["root", *_bin_names(_ARC_LENGTHS)],
        ),
        "arcs by sentence length": _by_length(map(len, matches.gold_corpus.sentences), matches.by_sentence()),
        "arc label confusions": _confusions(
            (gold.labels[g], system.labels[s]) for g, s in matches.pairs if gold.is_scored[g]
        ),
        "tag confusions": _confusions((getattr(gold, tag)[g], getattr(system, tag)[s]) for g, s in matches.pairs),
    }


def _arc_lengths(heads: list[int]) -> list[str]:
    names = _bin_names(_ARC_LENGTHS)
    return [
        names[bisect_left(_ARC_LENGTHS, abs(head - word))] if head >= 0 else "root" if head == ROOT else "none"
        for word, head in enumerate(heads)
    ]


def bracket_tables(matches: Sequence[BracketMatch]) -> Tables:
    confused = []
    for match in matches:
        missed: dict[Span, list[str]] = defaultdict(list)
        for start, end, label in unmatched(match.gold, match.system):
            missed[start, end].append(label)
        for start, end, label in reversed(match.wrong):
            if missed[start, end]:
                confused.append((missed[start, end].pop(), label))
    given = Counter(label for match in matches for _, _, label in match.system)
    return {
        "brackets by label": _rows(
            "label",
            given - Counter(label for match in matches for _, _, label in match.wrong),
            Counter(label for match in matches for _, _, label in match.gold),
            given,
        ),
        "brackets by sentence length": _by_length(
            [match.length for match in matches], {"F1": [match.counts for match in matches]}
        ),
        "bracket label confusions": _confusions(confused),
    }


def _rows(
    key: str, right: Counter[str], gold: Counter[str], system: Counter[str], order: Sequence[str] = ()
) -> list[Row]:
    """By default the commonest comes first."""
    rows: list[Row] = []
    for name in order or sorted(gold | system, key=lambda name: (-gold[name], name)):
        counts = Counts(right[name], gold[name], system[name])
        if counts.gold or counts.system:
            sizes: Row = {key: name, "gold": counts.gold, "system": counts.system}
            rows.append(sizes | {"Precision": counts.precision, "Recall": counts.recall, "F1": counts.f1})
    return rows


def _by_length(lengths: Iterable[int], metrics: Mapping[str, Sequence[Counts]]) -> list[Row]:
    bins: list[list[int]] = [[] for _ in range(len(_SENTENCE_LENGTHS) + 1)]
    for sentence, length in enumerate(lengths):
        bins[bisect_left(_SENTENCE_LENGTHS, length)].append(sentence)
    return [
        {
            "length": name,
            "sentences": len(sentences),
            **{metric: Counts.pooled(counts[n] for n in sentences).f1 for metric, counts in metrics.items()},
        }
        for name, sentences in zip(_bin_names(_SENTENCE_LENGTHS), bins)
        if sentences
    ]


def _confusions(pairs: Iterable[tuple[str, str]]) -> list[Row]:
    counted = Counter(pair for pair in pairs if pair[0] != pair[1])
    commonest = sorted(counted, key=lambda pair: (-counted[pair], pair))[:_CONFUSIONS]
    return [{"gold": gold, "system": system, "count": counted[gold, system]} for gold, system in commonest]
