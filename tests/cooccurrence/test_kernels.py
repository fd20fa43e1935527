"""The plain functions behind the steps."""

from collections import Counter
from decimal import Decimal, localcontext

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.cooccurrence import oracle
from transforms.blocks.arrays import offsets_from
from transforms.blocks.counts import CountTable
from transforms.blocks.documents import DocumentBlock
from transforms.blocks.sparse import Sparse
from transforms.blocks.strings import Strings
from transforms.cooccurrence import counting, pairs
from transforms.cooccurrence.batches import batch_numbers
from transforms.cooccurrence.counting import Stripes, Tape
from transforms.cooccurrence.measures import Marginals, Measures
from transforms.cooccurrence.ranking import best_cells, contenders
from transforms.cooccurrence.sentences import split_sentences
from transforms.cooccurrence.settings import Settings


def cells_of(stripes):
    cells = stripes.decoded()
    rows = np.repeat(stripes.rows, np.diff(cells.offsets)).tolist()
    return list(
        zip(zip(rows, cells.columns.tolist(), strict=True), cells.values.tolist(), strict=True)
    )


def one_row(columns, values):
    return Sparse(np.array([0, len(columns)]), np.array(columns, np.int32), np.array(values))


@given(
    st.lists(st.lists(st.integers(0, 11), max_size=30), min_size=1, max_size=6),
    st.fixed_dictionaries(
        {
            "window": st.sampled_from([1, 2, 7, 25, 10**12]),
            "direction": st.sampled_from(["both", "left", "right"]),
            "weighting": st.sampled_from(["none", "harmonic"]),
            "pruned_words": st.sampled_from(["keep", "drop"]),
            "min_count": st.integers(1, 3),
        }
    ),
    st.sampled_from([12, 500]),
    st.sampled_from([1, 1 << 22]),
)
def test_counted_blocks_add_up_to_the_plain_count(documents, chosen, width, words_at_once):
    settings, parts = Settings(**chosen), []
    frequencies = np.bincount(np.concatenate(documents).astype(int), minlength=12)
    new_ids = np.where(frequencies >= settings.min_count, np.arange(12), -1).astype(np.int32)
    for block in (documents[::2], documents[1::2]):
        ids = np.array([token for document in block for token in document], np.int32)
        tape = Tape(settings, width, len(ids) + len(block))
        tape.add(ids, offsets_from([*map(len, block)]), new_ids)
        tape.sort(np.arange(width, dtype=np.int32))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(counting, "_WORDS_AT_ONCE", words_at_once)
            for _, stripes, sums in tape.count([0, 5, width]):
                assert sums == pytest.approx(stripes.decoded().row_sums())
                parts.append(stripes)
    found = cells_of(Stripes.sum(parts)) if parts else []
    expected = oracle.count(documents, **chosen)
    assert len(found) == len(expected)
    assert {pair: count / settings.unit for pair, count in found} == pytest.approx(
        {pair: float(count) for pair, count in expected.items()}, rel=1e-12
    )


COUNTS = st.sampled_from([1, 2, 255, 256, 2**24 + 1, 2**30, 2**31 - 1, 2**31, 2**40 + 1])


@given(
    st.lists(st.dictionaries(st.integers(0, 1), COUNTS, min_size=1), min_size=1, max_size=4),
    st.sampled_from([2, 1000, 1 << 20]),
    st.sampled_from([int, float]),
)
def test_large_counts_stay_exact(rows, width, kind):
    parts = [one_row([*row], [*map(kind, row.values())]) for row in rows]
    expected = sum(map(Counter, rows), Counter())
    summed = Stripes.sum([Stripes.of(np.array([7], np.int32), width, part) for part in parts])
    assert dict(cells_of(summed)) == {(7, column): n for column, n in expected.items()}

    names = Strings.of(["term"]), Strings.of(["0", "1"])
    table = pairs._add_tables([pairs._narrowed(CountTable(*names, part)) for part in parts])
    columns = map(int, table.columns.take(table.cells.columns).to_list())
    assert dict(zip(columns, table.cells.values.tolist(), strict=True)) == expected


@given(st.lists(st.text("a .!?\n\u00a0\u2003。！？、é", max_size=12), min_size=1, max_size=4))
def test_sentences(texts):
    block, records = split_sentences(DocumentBlock.of((), pa.array(texts)))
    found = Strings.from_spans(block.text, block.starts, block.ends).to_list()
    assert [(row, s) for row, s in zip(records, found, strict=True) if s] == [
        (row, s) for row, text in enumerate(texts) for s in oracle.sentences(text) if s
    ]


@given(
    st.dictionaries(st.text("abé", min_size=1, max_size=3), st.integers(-2, 2)), st.integers(1, 9)
)
def test_the_best_come_first_and_ties_go_by_name(scores, limit):
    names, cells = Strings.of(scores), one_row(range(len(scores)), [1] * len(scores))
    best = best_cells(cells, np.array([*scores.values()], float), names, limit)
    expected = sorted(scores, key=lambda name: (-scores[name], name))[:limit]
    assert names.take(best.columns).to_list() == expected


@given(
    st.integers(0, 2**32),
    st.integers(1, 6),
    st.sampled_from([3, 50, 5_000, 10**10]),
    st.sampled_from([0.3, 0.6, 0.99]),
)
def test_sifting_keeps_every_cell_that_llr_would_choose(seed, limit, spread, share_of_ones):
    random, width = np.random.default_rng(seed), 400
    lengths = [width, 3, 0, 60, 300]
    columns = np.concatenate([random.permutation(width)[:n] for n in lengths]).astype(np.int32)
    cells = Sparse(offsets_from(lengths), columns, random.geometric(share_of_ones, len(columns)))
    of_neighbors = 100.0 + random.integers(spread, size=width)
    marginals = Marginals(None, cells.row_sums(), of_neighbors, of_neighbors.sum())
    names = Strings.of(map(str, range(width)))

    def best(cells):
        scores = Measures(cells, marginals, Settings()).ranking()
        return best_cells(cells, scores, names, limit).columns.tolist()

    sifted = contenders(cells, of_neighbors, limit)
    assert best(sifted) == best(cells)
    assert len(sifted.columns) < len(columns) / 2


@given(*[st.integers(1, 10**4) | st.integers(1, 10**11)] * 4)
def test_llr_keeps_its_digits_in_a_huge_corpus(both, only_a, only_b, neither):
    a, b, total = both + only_a, both + only_b, both + only_a + only_b + neither
    table = (both, a, b), (only_a, a, total - b), (only_b, total - a, b)
    with localcontext(prec=60):
        table += ((neither, total - a, total - b),)
        expected = 2 * sum(n * (Decimal(n * total) / (r * c)).ln() for n, r, c in table)
    marginals = Marginals(None, np.array([a]), np.array([b]), total)
    measures = Measures(one_row([0], [both]), marginals, Settings())
    assert measures.llr[0] == pytest.approx(float(expected), rel=1e-9, abs=1e-9)
    assert (measures.ranking()[0] < 0) == (both * total < a * b)


@given(st.lists(st.integers(0, 1_000), min_size=1, max_size=200), st.integers(1, 40))
def test_no_batch_is_much_over_its_share(sizes, count):
    numbers = batch_numbers(sizes, count)
    assert numbers == sorted(numbers) and numbers[-1] < count
    assert np.bincount(numbers, sizes).max() <= sum(sizes) / count + 2 * max(sizes)


def test_larger_batches_come_first():
    assert np.bincount(batch_numbers([100, 99, 101] * 10, 8)).tolist() == [4] * 6 + [3] * 2
