"""The three patterns in a pipeline of your own, checked with Beam's test assertions."""

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.test_pipeline import TestPipeline
from apache_beam.testing.util import assert_that, equal_to

from transforms import LocalAggregate, RelativeFrequencies, RequestAndAnswer

# ((page, next page), clicks)
CLICKS = [
    (("home", "shop"), 2),
    (("home", "help"), 1),
    (("shop", "cart"), 5),
    (("home", "shop"), 1),
]
TITLES = [("shop", "All products"), ("cart", "Your cart")]

# Any runner will do. This one runs in the process, and downloads nothing.
with TestPipeline(options=PipelineOptions(runner="FnApiRunner")) as pipeline:
    # Local aggregation: each worker adds up what it has before anything is shuffled.
    clicks = pipeline | "Clicks" >> beam.Create(CLICKS) | "Add up" >> LocalAggregate(sum)
    assert_that(
        clicks,
        equal_to([(("home", "shop"), 3), (("home", "help"), 1), (("shop", "cart"), 5)]),
        label="Check sums",
    )

    # Order inversion: each count meets its row's total, though no worker holds a row.
    shares = clicks | "Share of the page's clicks" >> RelativeFrequencies()
    assert_that(
        shares,
        equal_to([(("home", "shop"), 0.75), (("home", "help"), 0.25), (("shop", "cart"), 1.0)]),
        label="Check shares",
    )

    # Request and answer: look keys up in a table that need not fit in memory.
    requests = clicks | "Ask for the next page" >> beam.MapTuple(lambda link, _: (link[1], link[0]))
    titles = pipeline | "Titles" >> beam.Create(TITLES)
    answers = (requests, titles) | "Look up titles" >> RequestAndAnswer()
    assert_that(
        answers,
        equal_to(
            [
                ("home", ("shop", "All products")),
                ("home", ("help", None)),
                ("shop", ("cart", "Your cart")),
            ]
        ),
        label="Check answers",
    )

print("All assertions held.")
