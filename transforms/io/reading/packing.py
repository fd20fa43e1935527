"""Making blocks of about the right size: joining the records of small chunks, cutting long ones."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from transforms.blocks.documents import DocumentBlock, Piece
from transforms.blocks.strings import Strings
from transforms.io.reading.cutting import WHITE_SPACE

_SPACE = re.compile(b"[" + WHITE_SPACE + b"]")


def join_small(blocks: Iterable[DocumentBlock], size: int) -> Iterator[DocumentBlock]:
    """Joins neighbours while they stay within about `size` bytes."""
    held: list[DocumentBlock] = []
    held_bytes = 0
    for block in blocks:
        if held and (block.piece or held_bytes + len(block.text) > 1.5 * size):
            yield _joined(held)
            held, held_bytes = [], 0
        if block.piece or (not held and len(block.text) >= size):
            yield block
        else:
            held.append(block)
            held_bytes += len(block.text) + 8 * len(block)
    if held:
        yield _joined(held)


def _joined(blocks: list[DocumentBlock]) -> DocumentBlock:
    if len(blocks) == 1:
        return blocks[0]
    texts = Strings.concat([Strings.from_spans(b.text, b.starts, b.ends) for b in blocks])
    fields = pa.concat_tables([block.fields for block in blocks]).combine_chunks()
    return DocumentBlock(blocks[0].key, texts.data, texts.starts, texts.ends, fields)


def cut_long(block: DocumentBlock, size: int) -> Iterator[DocumentBlock]:
    """Turns each document longer than `size` into pieces. Keys count up in their last number."""
    long_rows = [] if block.piece else np.flatnonzero(block.ends - block.starts > size).tolist()
    if not long_rows:
        yield block
        return
    *prefix, number = block.key
    done = 0
    for row in [*long_rows, len(block)]:
        if row > done:
            yield _part(block, (*prefix, number), done, row)
            number += 1
        if row < len(block):
            record = (*prefix, number)
            whole = _part(block, record, row, row + 1)
            for position, text in enumerate(_pieces(whole.text, size)):
                edges = np.array([0]), np.array([len(text)])
                yield DocumentBlock(
                    (*prefix, number), text, *edges, whole.fields, Piece(record, position)
                )
                number += 1
        done = row + 1


def _part(block: DocumentBlock, key: tuple[int, ...], first: int, stop: int) -> DocumentBlock:
    starts, ends = block.starts[first:stop], block.ends[first:stop]
    return replace(
        block,
        key=key,
        text=block.text[starts[0] : ends[-1]],
        starts=starts - starts[0],
        ends=ends - starts[0],
        fields=block.fields.slice(first, stop - first)
        if block.fields.num_columns
        else block.fields,
    )


def _pieces(text: np.ndarray, size: int) -> Iterator[np.ndarray]:
    start = 0
    while start < len(text):
        space = _SPACE.search(text.data, start + size - 1)
        end = space.end() if space else len(text)
        yield text[start:end]
        start = end
