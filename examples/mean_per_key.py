"""The mean length in words of the reviews under each label."""

import csv
from pathlib import Path

import apache_beam as beam

from transforms import MeanPerKey

with (Path(__file__).parent / "data/reviews.csv").open(encoding="utf-8", newline="") as file:
    reviews = list(csv.DictReader(file))

with beam.Pipeline("FnApiRunner") as pipeline:
    (
        pipeline
        | "Reviews" >> beam.Create(reviews)
        | "Lengths" >> beam.Map(lambda review: (review["label"], len(review["text"].split())))
        | "Mean" >> MeanPerKey()
        | "Print" >> beam.MapTuple(lambda label, mean: print(f"{label}: {mean:.2f} words"))
    )
