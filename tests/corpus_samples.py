"""Texts that are long enough to be cut into pieces."""

import random

SENTENCES = [
    "Carol won't eat chips with a fork.",
    "Dr. Lee paid 5\u00a0kr. for the café's 🦕 at www.example.org/a?b=c.",
    '"Is it late?" she asked (twice).',
    "The bell rang, and we left the old mill before the rain came down!",
    "Bees hum.",
]


def prose(count, gaps=(" ",), seed=0):
    chance = random.Random(seed)
    return "".join(chance.choice(SENTENCES) + chance.choice(gaps) for _ in range(count))
