"""English as people type it, from words in the Penn Treebank's style, whose spacing is lost."""

import random
import re
from collections.abc import Sequence
from operator import itemgetter

from arcspan.neural.characters import fold
from arcspan.syntax.sentence import BLANK, NO_SPACE_AFTER, Sentence, Token

_CLITICS = ("n't", "'s", "'m", "'re", "'ve", "'ll", "'d")
_FUSED = {("can", "not"), ("gon", "na"), ("wan", "na"), ("got", "ta")}
_PLAIN_QUOTES = {"``": '"', "''": '"', "`": "'"}
_OPENS = re.compile(r"[(\[{“‘$£€#]|``?|[A-Z]+\$").fullmatch
_CLOSES = re.compile(r"[)\]}”’,;:%′']|''|[.?!…]+").fullmatch
_LINKS = re.compile(r"-+|[–—/+−=<>×±]").fullmatch  # Some people space these, and some do not.
_TIGHT_SHARE = 0.6

# A treebank of one genre may lack the commonest things in typed English, so these made-up sentences go with it.
_HOSTS = {
    "n't": "do does did is was are were has have had ca wo would could should need",
    "'s": "it he she that there what let who John Mary dog company today",
    "'m": "I",
    **dict.fromkeys(("'re", "'ve", "'ll", "'d"), "I we you they who people"),
}
_FRAMES = (
    "Mr. Smith said , `` No , {} here . ''",
    "Why {} there ?",
    "Well , {} paid $ 3.50 , or 20 % more !",
    "`` So {} late ? '' Dr. Jones asked .",
    "At 10:30 a.m. {} in the U.S. with Mrs. Lee ( a friend ) .",
    "`` Yes , '' said Ms. Brown ; {} got 1,200 of the boys ' books ...",
    "{} gone !",
    "It is odd -- {} ready .",
)


def is_penn_english(sentences: Sequence[Sentence]) -> bool:
    return any(("the", "DT") in zip(sentence.forms, sentence.xpos) for sentence in sentences)


def with_everyday_text(treebank: Sequence[Sentence]) -> list[Sentence]:
    """The treebank with most quotes as they are typed, and with the made-up sentences spread through it."""
    made_up = _everyday_sentences(treebank)
    placed = [
        (number / len(sentences), _with_plain_quotes(sentence) if number % 5 else sentence)
        for sentences in (treebank, made_up)
        for number, sentence in enumerate(sentences)
    ]
    return [sentence for _, sentence in sorted(placed, key=itemgetter(0))]


def _everyday_sentences(treebank: Sequence[Sentence]) -> list[Sentence]:
    """None for a treebank that keeps "don't" whole."""
    forms = [fold(form) for sentence in treebank for form in sentence.forms]
    if sum(form.endswith(_CLITICS) and form not in _CLITICS for form in forms) > sum(map(forms.count, _CLITICS)):
        return []
    pairs = [f"{host} {clitic}" for clitic, hosts in _HOSTS.items() for host in hosts.split()]
    texts = [frame.format(pair) for pair in [*pairs, *map(" ".join, sorted(_FUSED))] for frame in _FRAMES]
    chance, words = random.Random(0), sorted(filter(str.isalpha, set(forms)))
    for clitic in _CLITICS:  # These teach that a clitic also follows hosts never seen with it.
        texts += [frame.format(f"{chance.choice(words)} {clitic}") for frame in _FRAMES * 3]
    chance.shuffle(texts)
    return [Sentence.from_forms((text[0].upper() + text[1:]).split()) for text in texts]


def _with_plain_quotes(sentence: Sentence) -> Sentence:
    copy = sentence.copy()
    copy.forms = [_PLAIN_QUOTES.get(form, form) for form in sentence.forms]
    copy.xpos = [form if form in ("``", "''") else tag for form, tag in zip(sentence.forms, sentence.xpos)]
    return copy


def with_spacing(sentence: Sentence, chance: random.Random) -> Sentence:
    """A copy with `SpaceAfter=No` where people type no space, and with clitics in multiword tokens."""
    copy, forms = sentence.copy(), sentence.forms
    joined = [False] * (len(forms) + 1)  # Before each word, and after the last.
    is_quoting = False
    for at, (form, tag) in enumerate(zip(forms, sentence.xpos)):
        if form == '"':
            is_quoting = tag == "``" or (tag != "''" and not is_quoting)
        if tag == "``" or _OPENS(form) or (form == '"' and is_quoting):
            joined[at + 1] = True
        elif tag == "HYPH" or (tag not in (":", ",") and _LINKS(form) and chance.random() < _TIGHT_SHARE):
            joined[at] = joined[at + 1] = True
        elif form in ("--", "—"):
            joined[at] = joined[at + 1] = chance.random() < _TIGHT_SHARE
        elif form == '"' or _CLOSES(form):
            joined[at] = True
    copy.misc = [NO_SPACE_AFTER if is_joined else BLANK for is_joined in [*joined[1:-1], False]]
    for at in range(1, 0 if sentence.multiwords else len(forms)):
        host, form = fold(forms[at - 1]), fold(forms[at])
        if form in _CLITICS or (host, form) in _FUSED:
            first = copy.multiwords.pop().first if copy.multiwords and copy.multiwords[-1].last == at else at
            if host[-1].isalnum() or first < at:
                copy.multiwords.append(Token(first, at + 1, "".join(forms[first - 1 : at + 1]), copy.misc[at]))
            else:
                copy.misc[at - 1] = NO_SPACE_AFTER
    return copy
