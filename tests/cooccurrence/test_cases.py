"""Small inputs with known answers, and the mistakes that the command refuses."""

import json
import math

import pytest

from tests.cooccurrence import oracle
from tests.cooccurrence.running import METHODS, counts, result, rows, rows_in, run
from transforms.cooccurrence.settings import MEASURES

methods = pytest.mark.parametrize("method", METHODS)


def symmetric(cells):
    return cells | {(b, a): count for (a, b), count in cells.items()}


@methods
@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        (
            "red fox\nblue hen\nx y z y x",
            {"window": 1},
            symmetric({("red", "fox"): 1, ("blue", "hen"): 1, ("x", "y"): 2, ("y", "z"): 2}),
        ),
        (
            "go go stop",
            {"window": 2, "weighting": "harmonic"},
            symmetric({("go", "go"): 2, ("go", "stop"): 1.5}),
        ),
        ("p q\np q\nq p", {"direction": "right"}, {("p", "q"): 2, ("q", "p"): 1}),
        ("tea, tea ,jam\n,\n", {"context": "basket"}, symmetric({("tea", "jam"): 1})),
        ("", {"top_k": 2}, {}),
        ("?!", {"context": "sentence", "min_count": 2, "top_k": 2}, {}),
        ("one\ntwo three\n?!", {"min_count": 2, "top_k": 2}, {}),
    ],
    ids=["lines", "harmonic", "right", "basket", "empty", "no tokens", "all pruned"],
)
def test_counts(tmp_path, method, text, flags, expected):
    assert counts(tmp_path, text, method=method, measures="none", **flags) == expected


@methods
def test_a_star_is_a_term_and_a_lone_neighbor_has_the_whole_row(tmp_path, method):
    found = rows(tmp_path, "a * b", tokenizer="whitespace", window=1, method=method)
    assert sorted(found) == [
        ("*", "a", 1, 0.5),
        ("*", "b", 1, 0.5),
        ("a", "*", 1, 1),
        ("b", "*", 1, 1),
    ]


def test_one_repeated_word_has_finite_measures(tmp_path):
    (row,) = result(tmp_path, "ha " * 9, measures=MEASURES).read().to_pylist()
    assert all(math.isfinite(row[name]) for name in MEASURES)
    assert (row["relative_frequency"], row["npmi"], row["llr"]) == (1, 1, 0)


@methods
def test_basket_rows_in_any_order_keep_their_spelling(tmp_path, method):
    names = ["007", "7", "1e3", "NA", "null"]
    baskets = {name: [name, "Tea", "Tea", *names[:2]] for name in names}
    lines = sorted(f" {item} ,{id_}\n" for id_, items in baskets.items() for item in items)
    flags = {"context": "basket", "id_column": "order", "item_column": "sku", "block_bytes": 40}
    text = "sku,order\n" + "".join(lines)
    stored = result(tmp_path, text, name="rows.csv", method=method, partitions=3, **flags)
    expected = oracle.matrix(baskets.values(), context="basket", measures=("confidence", "lift"))
    oracle.assert_same(rows_in(stored), expected)
    assert stored.manifest["totals"]["contexts"] == 5


@pytest.mark.parametrize("tuning", [{}, {"block_bytes": 6}], ids=["whole", "in pieces"])
def test_an_oversized_context_is_a_bad_record(tmp_path, capsys, tuning):
    text, flags = "a b a\n\na b c d e f g\nb c", {"context": "document", "max_context_size": 3}
    status, output = run(tmp_path, text, **flags, **tuning)
    assert status == 2 and not output.exists()
    assert "input.txt, line 3: a document has more than the 3 " in capsys.readouterr().err

    stored = result(tmp_path, text, max_bad_records=1, measures="support", **flags, **tuning)
    assert sorted(rows_in(stored)) == [(*pair, 1, 0.5) for pair in ("ab", "ba", "bc", "cb")]
    assert json.loads((output / "_rejected/records.jsonl").read_text())["position"] == "line 3"


@methods
def test_every_context_may_be_rejected(tmp_path, method):
    flags = {"context": "document", "max_context_size": 3, "max_bad_records": 1}
    assert rows(tmp_path, "a b c d", method=method, **flags) == []


def test_a_quoted_item_is_not_split_in_silence(tmp_path, capsys):
    text = '12" pizza,"tea"\n\njam,"nuts, salted",tea\n'
    assert run(tmp_path, text, context="basket")[0] == 2
    assert "input.txt, line 3: the item '\"nuts' opens a quote" in capsys.readouterr().err


@pytest.mark.parametrize("separator", [",", ";"])
def test_baskets_of_one_item_each_point_to_the_separator(tmp_path, capsys, separator):
    result(tmp_path, "tea;jam\ntea;nuts\n", context="basket", item_separator=separator)
    assert ("--item_separator" in capsys.readouterr().out) == (separator == ",")


def test_too_many_oversized_baskets_fail_the_job(tmp_path, capsys):
    flags = {"context": "basket", "max_context_size": 1, "max_bad_records": 1}
    assert run(tmp_path, "a;b\nc\nd;e", item_separator=";", **flags)[0] == 2
    assert "There are 2 bad records" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"measures": "pmi,odds"}, "No measure 'odds'"),
        ({"measures": "llr", "weighting": "harmonic"}, "whole counts"),
        ({"context": "document", "window": 2}, "--window is for windows"),
        ({"method": "pairs", "sub_stripes": 2}, "sub_stripes is for the stripes"),
        ({"rank_by": "pmi"}, "needs --top_k"),
        ({"shift": 5}, "only ppmi"),
        ({"shift": 0, "measures": "ppmi"}, "above 0"),
        ({"item_column": "sku"}, "needs --context basket"),
        ({"id_column": "order"}, "--id_column needs --context basket"),
        ({"context": "basket", "tokenizer": "alnum"}, "taken as they are"),
        ({"context": "basket", "name": "table.csv"}, "--input_format txt"),
        ({"output_format": "glove", "measures": "pmi"}, "counts alone"),
        ({"output_format": "glove", "context": "basket"}, "'green tea' holds white space"),
    ],
)
def test_mistakes_are_refused(tmp_path, capsys, flags, message):
    status, output = run(tmp_path, "green tea,jam\n", **flags)
    assert status == 2 and not output.exists()
    assert message in capsys.readouterr().err
