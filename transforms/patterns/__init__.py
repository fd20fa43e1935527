"""General MapReduce patterns, with no notion of text."""
