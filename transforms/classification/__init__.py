"""Learners, models, scoring and evaluation."""
