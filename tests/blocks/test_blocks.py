from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from transforms.blocks.arrays import offsets_from, runs_within
from transforms.blocks.counts import CountTable
from transforms.blocks.dictionary import MISSING, Dictionary, stable_hashes
from transforms.blocks.errors import ConservationError
from transforms.blocks.parcels import consume, never_replayed, pack_values, unpack
from transforms.blocks.ragged import group_order, row_of_each
from transforms.blocks.sparse import Sparse
from transforms.blocks.strings import Strings

# Lengths on both sides of what fits in a slot, and strings that differ only by trailing NULs.
words = st.lists(st.tuples(st.integers(0, 20), st.text("a\0é", max_size=3))).map(
    lambda parts: ["x" * length + tail for length, tail in parts]
)


@given(words, words)
def test_a_dictionary_numbers_strings_in_the_order_first_seen(added, sought):
    expected = {word: number for number, word in enumerate(dict.fromkeys(added))}
    dictionary = Dictionary()
    assert dictionary.add(Strings.of(added)).tolist() == [expected[word] for word in added]
    assert dictionary.strings.to_list() == list(expected)
    assert dictionary.find(Strings.of(sought)).tolist() == [
        expected.get(w, MISSING) for w in sought
    ]


def test_a_dictionary_keeps_its_ids_as_it_grows():
    strings = Strings.of(f"{n:0{n % 20}}" for n in range(400_000))
    dictionary = Dictionary()
    assert np.array_equal(dictionary.add(strings), np.arange(400_000))
    assert np.array_equal(dictionary.find(strings), np.arange(400_000))


@given(words.filter(len), st.data())
def test_rows_are_taken_in_any_order_but_only_if_they_exist(strings, data):
    rows = data.draw(st.lists(st.integers(0, len(strings) - 1)))
    taken = Strings.of(strings).take(np.array(rows, np.int32))
    assert taken.to_list() == [strings[row] for row in rows]
    for stray in (-1, len(strings)):
        with pytest.raises(IndexError):
            Strings.of(strings).take(np.array([*rows, stray], np.int32))
        with pytest.raises(IndexError):
            group_order(np.array([*rows, stray]), len(strings))


@given(st.lists(st.integers(0, 9)), st.integers(1, 12))
def test_offsets_give_each_items_row_and_the_longest_runs(lengths, limit):
    offsets = offsets_from(lengths) + 3
    assert row_of_each(offsets).tolist() == [r for r, n in enumerate(lengths) for _ in range(n)]
    runs = list(runs_within(offsets, limit))
    assert [row for run in runs for row in range(*run)] == list(range(len(lengths)))
    for first, stop in runs:
        assert stop == first + 1 or sum(lengths[first:stop]) <= limit
        assert stop == len(lengths) or sum(lengths[first : stop + 1]) > limit


def documented_hash(term):
    def mix(word):
        word = word * 0x9E3779B97F4A7C15 % 2**64
        return word ^ word >> 32

    data = term.encode()
    state = mix(len(data))
    for start in range(0, len(data), 8):
        state = mix(state ^ int.from_bytes(data[start : start + 8], "little"))
    return mix(state)


@given(words)
def test_the_partition_hash_is_the_one_that_saved_models_rely_on(terms):
    assert stable_hashes(Strings.of(terms)).tolist() == [documented_hash(term) for term in terms]


def table_of(cells):
    terms, columns, counts = zip(*cells, strict=True) if cells else ((), (), ())
    rows = np.arange(len(cells), dtype=np.int32)
    matrix = Sparse(offsets_from(np.ones_like(rows)), rows, np.array(counts, np.int64))
    return CountTable(Strings.of(terms), Strings.of(columns), matrix)


def cells_of(table):
    columns, cells = table.columns.to_list(), table.cells
    return [
        ((term, columns[cells.columns[cell]]), cells.values[cell])
        for term, bounds in zip(table.terms.to_list(), pairwise(cells.offsets), strict=True)
        for cell in range(*bounds)
    ]


cell = st.tuples(st.text("abc", max_size=2), st.sampled_from("xyz"), st.integers(1, 2**40))


@given(st.lists(st.lists(cell)), st.integers(1, 5))
def test_tables_add_up_and_split_without_loss(tables, partitions):
    expected = Counter()
    for term, column, count in (cell for table in tables for cell in table):
        expected[term, column] += count
    parts = CountTable.sum([table_of(table) for table in tables]).split(partitions)
    assert sorted(cell for _, part in parts for cell in cells_of(part)) == sorted(expected.items())


def test_parcels_give_back_what_was_packed(tmp_path):
    table = pa.table({"id": [str(n) for n in range(10_000)]}).slice(5, 2)
    values = [("a", (Strings.of(["é", ""]), table)), ("b", np.arange(3))]
    (_, first), (_, second) = pack_values(values, str(tmp_path))
    strings, rows = unpack(first)
    assert (strings.to_list(), rows["id"].to_pylist()) == (["é", ""], ["5", "6"])
    assert unpack(second).tolist() == [0, 1, 2]
    assert [file.stat().st_size < 1_000 for file in tmp_path.iterdir()] == [True]


def test_consumed_parcels_are_deleted_only_where_nothing_is_replayed(tmp_path):
    values = [(number, np.full(100_000, number)) for number in range(2)]
    [(_, kept), _] = pack_values(values, str(tmp_path))
    assert consume(kept).tolist() == consume(kept).tolist() == [0] * 100_000
    with never_replayed(str(tmp_path / "once")):
        [(_, first), (_, second)] = pack_values(values, str(tmp_path / "once"))
        assert consume(first).sum() == 0
    assert [*map(str, (tmp_path / "once").iterdir())] == [second.path]
    assert unpack(second).sum() == 100_000


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(file.read_bytes()[:-1]),
        lambda file: file.write_bytes(b"\xff" + file.read_bytes()[1:]),
        Path.unlink,
    ],
)
def test_a_damaged_scratch_file_is_an_error(tmp_path, damage):
    [(_, parcel)] = pack_values([(0, np.arange(100))], str(tmp_path))
    damage(Path(parcel.path))
    with pytest.raises(ConservationError, match="scratch file"):
        unpack(parcel)
