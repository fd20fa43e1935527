"""Counting terms, and writing their counts."""
