"""Composite transforms for co-occurrence and linear text classification."""
