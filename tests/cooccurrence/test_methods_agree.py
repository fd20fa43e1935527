"""Pairs = stripes = plain Python, however the job is cut up."""

import random
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from beam_pipelines import cooccur
from tests.cooccurrence import oracle
from tests.cooccurrence.running import METHODS, as_text, rows, zipf_documents
from transforms.blocks.sizing import Sizing
from transforms.cooccurrence.settings import MEASURES
from transforms.io.results import open_result
from transforms.patterns import block_sums


def draw_job(generator):
    """Settings, tuning and documents, of which some are longer than a block."""
    pick = lambda *values: generator.choice(values)  # noqa: E731
    chosen = {"context": pick("window", "window", "window", "document", "sentence")}
    if chosen["context"] == "window":
        chosen |= {
            "window": pick(1, 2, 5, 30),
            "direction": pick("both", "left", "right"),
            "weighting": pick("none", "none", "harmonic"),
            "pruned_words": pick("keep", "drop"),
        }
    allowed = tuple(m for m in MEASURES if m != "llr" or chosen.get("weighting") != "harmonic")
    chosen |= {
        "measures": pick((), ("relative_frequency",), allowed, allowed),
        "min_count": pick(1, 1, 3, 12),
        "max_vocabulary": pick(None, None, 4, 15),
        "min_pair_count": pick(0, 0, 2),
        # Past a window of 22, weights are rounded, and with them the ties.
        "top_k": pick(None, 1, 3) if chosen.get("window") != 30 else None,
    }
    if chosen["top_k"]:
        chosen["rank_by"] = pick(None, None, "count", "lift", "jaccard", "relative_frequency")
    if "ppmi" in chosen["measures"]:
        chosen["shift"] = pick(1, 1.5)
        chosen["context_smoothing"] = pick(1, 0.75) if chosen["context"] == "window" else 1
    tuning = {"block_bytes": pick(12, 60, 400, 10**6), "partitions": pick(1, 2, 5)}
    documents = zipf_documents(generator.random(), [pick(0, 1, 2, 7, 20, 60) for _ in range(8)])
    text = as_text([[word + pick(*[""] * 8, ".") for word in words] for words in documents])
    return chosen, tuning, pick(1, 2, 3), text


def check(folder, text, chosen, **tuning):
    texts = text.splitlines()
    if chosen["context"] == "sentence":
        texts = [sentence for text in texts for sentence in oracle.sentences(text)]
    expected = oracle.matrix([text.replace(".", "").split() for text in texts], **chosen)
    oracle.assert_same(rows(Path(folder), text, **chosen, **tuning), expected)
    return expected


@settings(max_examples=12, phases=[Phase.generate])
@given(st.integers(0, 2**32).map(lambda seed: draw_job(random.Random(seed))))
def test_any_settings_and_any_tuning(job):
    chosen, tuning, sub_stripes, text = job
    with tempfile.TemporaryDirectory() as folder:
        check(folder, text, chosen, **tuning, method="stripes", sub_stripes=sub_stripes)
        check(folder, text, chosen, **tuning, method="pairs")


TEXT = as_text(zipf_documents(1, [30] * 12))
ALL = {"context": "window", "measures": MEASURES, "direction": "right"}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("max_bytes", [1, 20_000, 10**9], ids=["never", "often", "once"])
def test_however_often_the_combiner_runs(tmp_path, monkeypatch, method, max_bytes):
    aggregate = block_sums.LocalAggregate
    monkeypatch.setattr(
        block_sums, "LocalAggregate", lambda fn, _, *rest: aggregate(fn, max_bytes, *rest)
    )
    assert check(tmp_path, TEXT, ALL, method=method, block_bytes=150, partitions=2)


@pytest.mark.parametrize(("method", "sub_stripes"), [("stripes", 1), ("stripes", 2), ("pairs", 1)])
def test_a_shuffle_in_two_levels(tmp_path, monkeypatch, method, sub_stripes):
    sizing = Sizing.for_input
    monkeypatch.setattr(Sizing, "for_input", lambda *job: replace(sizing(*job), fan_out=2))
    tuning = {"block_bytes": 100, "partitions": 9, "sub_stripes": sub_stripes}
    assert check(tmp_path, TEXT, ALL, method=method, **tuning)
    assert f'"bands of {method}"' in (tmp_path / "out0/_manifest.json").read_text()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "chosen",
    [
        {"context": "window", "window": 9, "min_count": 6, "pruned_words": "drop"},
        {"context": "window", "window": 9, "min_count": 6, "weighting": "harmonic"},
        {"context": "sentence", "min_count": 3},
        {"context": "document", "min_count": 3},
    ],
    ids=["drop", "keep", "sentence", "document"],
)
def test_one_enormous_line(tmp_path, method, chosen):
    (words,) = zipf_documents(2, [250])
    text = " ".join(word + "." * (n % 23 in (0, 1)) for n, word in enumerate(words))
    chosen = chosen | {"measures": ("lift",)}
    assert check(tmp_path, text, chosen, method=method, block_bytes=20, partitions=1)


def test_basket_rows_may_travel_through_relays(tmp_path, monkeypatch):
    sizing = Sizing.for_input
    monkeypatch.setattr(Sizing, "for_input", lambda *job: replace(sizing(*job), fan_out=2))
    baskets = zipf_documents(3, [5] * 30)
    items = [f"{number},{item}" for number, basket in enumerate(baskets) for item in basket]
    (tmp_path / "rows.csv").write_text(
        "\n".join(["id,item", *sorted(items, key=lambda r: r[::-1])])
    )
    flags = "--context=basket --id_column=id --item_column=item --block_bytes=200 --partitions=7"
    paths = [f"--input={tmp_path / 'rows.csv'}", f"--output={tmp_path / 'out'}"]
    assert cooccur.COMMAND.run([*flags.split(), *paths]) == 0
    result = open_result(tmp_path / "out")
    assert "relayed baskets" in result.manifest["shuffles"]
    found = {(row["term"], row["neighbor"]): row["count"] for row in result.read().to_pylist()}
    assert found == Counter(pair for basket in baskets for pair in permutations(set(basket), 2))
