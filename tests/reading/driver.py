"""Runs the reader's steps as plain functions, which is far quicker than a pipeline."""

import pickle
from collections import defaultdict
from types import SimpleNamespace
from unittest import mock

from apache_beam.pvalue import TaggedOutput

from transforms.blocks.ledger import LEDGER, Ledger
from transforms.blocks.sizing import Sizing
from transforms.io.reading import (
    Purpose,
    ReadOptions,
    documents,
    find_files,
    limits,
    positions,
    tasks,
)


def read(paths, *arguments, **settings):
    """Small CSV and JSON files go through both Arrow's parser and Python's, which must agree."""
    with mock.patch.object(limits, "FEW_RECORDS", 0):
        result = _read(paths, *arguments, **settings)
    if ".csv" in str(paths) or ".json" in str(paths):
        other = _read(paths, *arguments, **settings)
        assert (other.rows, other.rejected) == (result.rows, result.rejected)
    return result


def _read(paths, purpose=Purpose.CLASSIFYING, block_bytes=1 << 20, workers=1, **settings):
    files = find_files(paths if isinstance(paths, list) else [paths])
    options, sizing = ReadOptions(purpose, **settings), Sizing(block_bytes, workers=workers)
    reading = tasks.Reading("read", options, sizing, len(files) > 1)
    side = defaultdict(list)

    def main_outputs(outputs):
        for output in outputs:
            if isinstance(output, TaggedOutput):
                side[output.tag].append(output.value)
            else:
                yield output

    blocks = [
        block
        for _, task in main_outputs(tasks.Listing(tasks.plan(files, options, sizing), reading)(b""))
        for _, chunk in main_outputs(tasks.split_task(task, reading))
        for block in main_outputs(documents.read_task(_shuffled(chunk), reading, True))
    ]
    ledger = Ledger.of(side[LEDGER])
    ledger.check()
    assert [block.key for block in blocks] == sorted({block.key for block in blocks})
    numbering = positions.numbering_of(side[documents.COUNTS])
    rows = rows_of(blocks, numbering)
    assert len(rows) == ledger.totals.get("read records", 0)
    rejected = [row for bad in side[documents.BAD] for row in positions.place(bad, numbering)]
    return SimpleNamespace(blocks=blocks, rows=rows, rejected=rejected, totals=ledger.totals)


def _shuffled(element):
    return pickle.loads(pickle.dumps(element))


def rows_of(blocks, numbering):
    """A tuple of the fields and the text of each record, with pieces put together again."""
    rows, before = [], None
    for block in sorted(blocks, key=lambda block: block.key):
        assert len(block)
        fields = block.fields
        if "id" in fields.column_names:
            fields = positions.with_ids(fields, block.key, len(block), numbering)
        columns = [column.to_pylist() for column in fields.columns]
        spans = zip(block.starts, block.ends, strict=True)
        texts = [block.text[start:end].tobytes().decode() for start, end in spans]
        new = list(zip(*columns, texts, strict=True))
        if block.piece and block.piece.position:
            assert block.piece == (before.piece.record, before.piece.position + 1)
            assert new[0][:-1] == rows[-1][:-1]
            assert rows[-1][-1][-1] in " \t\n\r\v\f"
            rows[-1] = (*rows[-1][:-1], rows[-1][-1] + texts[0])
        else:
            assert not block.piece or (block.piece.record == block.key and len(block) == 1)
            rows += new
        before = block
    return rows
