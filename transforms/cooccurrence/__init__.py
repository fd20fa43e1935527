"""Contexts, pairs, stripes and association measures."""
