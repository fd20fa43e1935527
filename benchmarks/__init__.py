"""Benchmarks: generated inputs, peers that do the same jobs, and a harness that compares them."""
