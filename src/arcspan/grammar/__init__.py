"""Context-free grammars as users write them, and parsing with them. Only parsing imports numba."""
