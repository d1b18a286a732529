"""Brute force over grammars, sharing no code with arcspan.

A grammar is a list of `(lhs, rhs, probability)`. Categories are upper case, words lower case, S the start.
"""

import itertools
import math

from hypothesis import strategies as st

WORDS = ("a", "b")
MANY = 10**30


@st.composite
def grammars(draw):
    """Small grammars, rich in long, mixed, unary and empty rules, in cycles and in useless categories."""
    chance = draw(st.randoms(use_true_random=True))
    categories = "SABC"[: chance.randint(1, 4)]
    symbols = [*categories * 3, *WORDS * 2, "U"]
    rules = []
    for lhs in categories:
        lengths = chance.choices([0, 1, 2, 3, 4], [2, 4, 5, 2, 1], k=chance.randint(1, 4))
        sides = {tuple(chance.choices(symbols, k=length)) for length in lengths}
        sides |= {(word,) for word in WORDS if chance.random() < 0.5}
        weights = [chance.uniform(1, 3) for _ in sides]
        rules += [(lhs, rhs, weight / sum(weights)) for rhs, weight in zip(sorted(sides), weights)]
    return [*rules, ("Z", ("z",), 1.0)]


def as_text(rules, probabilities=True):
    return "\n".join(
        f"{lhs} -> {' '.join(s if s.isupper() else repr(s) for s in rhs)}" + f" [{p!r}]" * probabilities
        for lhs, rhs, p in rules
    )


def sentences(longest):
    return [words for length in range(longest + 1) for words in itertools.product(WORDS, repeat=length)]


def divisions(words, parts):
    """Every way to cut the words into so many runs, which may be empty."""
    if parts == 0:
        return [] if words else [()]
    cuts = itertools.combinations_with_replacement(range(len(words) + 1), parts - 1)
    return [tuple(words[i:j] for i, j in itertools.pairwise((0, *points, len(words)))) for points in cuts]


def _equations(rules, longest):
    """For each (category, words), its terms: a probability and the unknowns that multiply it."""
    return {
        (category, words): [
            (p, [(symbol, run) for symbol, run in zip(rhs, runs) if symbol.isupper()])
            for lhs, rhs, p in rules
            if lhs == category
            for runs in divisions(words, len(rhs))
            if all(symbol.isupper() or run == (symbol,) for symbol, run in zip(rhs, runs))
        ]
        for words in sentences(longest)
        for category in sorted({lhs for lhs, _, _ in rules})
    }


def probabilities(rules, longest):
    """P(category ⇒ words), by summing over ever deeper trees; None if that settles too slowly."""
    equations, values = _equations(rules, longest), {}
    for _ in range(300):
        before = dict(values)
        for unknown, terms in equations.items():
            values[unknown] = sum(p * math.prod(values.get(x, 0) for x in xs) for p, xs in terms)
        if all(math.isclose(value, before.get(x, 0), rel_tol=1e-12) for x, value in values.items()):
            return values
    return None


def counts(rules, longest):
    """The number of trees of each (category, words). One that still grows with the depth is infinite."""
    equations, values, history = _equations(rules, longest), {}, []
    for _ in range(60):
        for unknown, terms in equations.items():
            values[unknown] = min(MANY, sum(math.prod(values.get(x, 0) for x in xs) for _, xs in terms))
        if history and history[-1] == values:
            break
        history.append(dict(values))
    earlier = history[len(history) // 2 if len(history) == 60 else -1]
    return {x: value if earlier[x] == value < MANY else math.inf for x, value in values.items()}


def trees(rules, symbol, words, most_nodes):
    """Every tree of at most so many nodes, as (brackets, nodes, probability)."""
    if not symbol.isupper():
        return [(symbol, 0, 1.0)] if words == (symbol,) else []
    found = []
    for lhs, rhs, p in rules:
        if lhs == symbol and most_nodes > 0:
            for runs in divisions(words, len(rhs)):
                partial = [(f"({lhs}", 1, p)]
                for position, (child, run) in enumerate(zip(rhs, runs)):
                    room = most_nodes - sum(later.isupper() for later in rhs[position + 1 :])
                    partial = [
                        (f"{text} {more}", nodes + more_nodes, product * factor)
                        for text, nodes, product in partial
                        for more, more_nodes, factor in trees(rules, child, run, room - nodes)
                    ]
                found += [(text + ")", nodes, product) for text, nodes, product in partial]
    return found


def catalan(number):
    return math.comb(2 * number, number) // (number + 1)
