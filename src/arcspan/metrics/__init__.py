"""Scoring a system's analyses against gold ones."""
