"""Scoring a system's analyses against gold ones."""

from arcspan.metrics.dependencies import Counts, count_matches

__all__ = ["Counts", "count_matches"]
