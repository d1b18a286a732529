"""What the owner of a server can set, and the fixed limits."""

from dataclasses import dataclass

MAX_K_BEST = 100
MAX_ANALYSED_WORDS = 500_000  # Words × k in one reply.
MAX_DRAWN_WORDS = 20_000
MAX_GRAMMAR_CHARACTERS = 100_000
MAX_SENTENCE_CHARACTERS = 10_000  # For a grammar.
MAX_GRAMMAR_TREES = 50
MAX_WAITING_HEAVY = 32  # For each kind of worker.
MAX_WAITING_LIGHT = 2_000


@dataclass(frozen=True)
class Settings:
    model_name: str = "english"
    max_bytes: int = 1_000_000
    parse_seconds: float = 60
    grammar_seconds: float = 5
    jobs: int = 1  # Worker processes for large texts. Grammars have one more.
    hosts: tuple[str, ...] = ()  # Names that the server answers to, besides localhost and IP addresses.
    origins: tuple[str, ...] = ()  # Other sites whose pages may call it.
