"""Blocks of documents as term ids, and how they are made."""

import functools
import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from transforms.blocks.arrays import Bytes, Int32s, Int64s, join_offsets, offsets_from, runs_within
from transforms.blocks.dictionary import MISSING, Dictionary
from transforms.blocks.documents import BlockKey, DocumentBlock, Piece
from transforms.blocks.strings import Strings
from transforms.text.plain import PlainRuns
from transforms.text.scanner import RULES, scan
from transforms.text.seams import Rim
from transforms.text.spans import Spans
from transforms.text.tokenizer import SplitFunction, Tokenizer

# Text is scanned and interned a stretch at a time, so that its tokens never leave the cache.
_STRETCH_BYTES = 1 << 20
# A small job does not wait for one more kernel to be compiled.
_FEWEST_BYTES_FOR_RUNS = 1 << 23
_BYTES_PER_NEW_WORD, _BYTES_PER_NEW_NGRAM = 256, 16
_MOST_EXPECTED = 2_000_000


@dataclass(frozen=True, eq=False)
class TokenBlock:
    """Document i is the terms `ids[offsets[i]:offsets[i + 1]]`, numbered within this block.

    `key`, `fields` and `piece` are those of its DocumentBlock. A piece has a `rim`, from which
    the n-grams across its cuts are made.
    """

    key: BlockKey
    terms: Strings
    ids: Int32s
    offsets: Int64s
    fields: pa.Table
    piece: Piece | None = None
    rim: Rim[str] | None = None

    def __len__(self) -> int:
        return len(self.offsets) - 1


def tokenize(block: DocumentBlock, tokenizer: Tokenizer) -> TokenBlock:
    size, stop_words = block.text_bytes, _stop_words(tokenizer)
    # Growing the table is slow, and most n-grams of a block are distinct.
    expected = size // _BYTES_PER_NEW_WORD + size * (tokenizer.ngrams - 1) // _BYTES_PER_NEW_NGRAM
    terms, rim, plain = Dictionary(min(expected, _MOST_EXPECTED)), None, None
    if size >= _FEWEST_BYTES_FOR_RUNS and _only_scans(tokenizer) and not block.piece:
        plain = PlainRuns(block, RULES[str(tokenizer.split)], tokenizer.lowercase, terms)
    ids, offsets, first = [], [], 0
    sizes = offsets_from(block.ends - block.starts + 1)
    while first < len(block):
        if plain:
            run = plain.run_from(first)
            ids.append(run[0])
            offsets.append(run[1])
            first += len(run[1]) - 1
            if first == len(block):
                break
        stop = first + next(runs_within(sizes[first:], _STRETCH_BYTES))[1]
        spans = _split(block.text, block.starts[first:stop], block.ends[first:stop], tokenizer)
        if stop_words:
            spans = spans.where(stop_words.find_spans(*spans[:3]) == MISSING)
        if block.piece:
            reach, count = tokenizer.ngrams - 1, len(spans.starts)
            rim = Rim(
                spans.strings(slice(reach)), spans.strings(slice(max(0, count - reach), None))
            )
        if tokenizer.ngrams > 1:
            spans = spans.with_ngrams(tokenizer.ngrams)
        ids.append(terms.add_spans(*spans[:3]))
        offsets.append(spans.offsets)
        first = stop
    joined = ids[0] if len(ids) == 1 else np.concatenate([np.zeros(0, np.int32), *ids])
    tokens = joined, join_offsets(offsets)
    return TokenBlock(block.key, terms.strings, *tokens, block.fields, block.piece, rim)


def _only_scans(tokenizer: Tokenizer) -> bool:
    is_built_in = tokenizer.pattern is None and not callable(tokenizer.split)
    return is_built_in and tokenizer.ngrams == 1 and not tokenizer.stop_words


def _split(text: Bytes, starts: Int64s, ends: Int64s, tokenizer: Tokenizer) -> Spans:
    if tokenizer.pattern is not None:
        from transforms.text.automata import automaton_of

        split, automaton = _matches(tokenizer.pattern), automaton_of(tokenizer.pattern)
    elif callable(tokenizer.split):
        split, automaton = tokenizer.split, None
    else:
        return scan(text, starts, ends, RULES[tokenizer.split], tokenizer.lowercase)
    documents = Strings.from_spans(text, starts, ends).to_list()
    if tokenizer.lowercase:
        documents = [document.lower() for document in documents]
    if automaton:
        return automaton.matches(Strings.of(documents))
    spans = Spans.of(map(split, documents))
    return spans.where(spans.ends > spans.starts)


@functools.cache
def _matches(pattern: str) -> SplitFunction:
    compiled = re.compile(pattern)
    if not compiled.groups:
        return compiled.findall
    return lambda text: [match[0] for match in compiled.finditer(text)]


def _stop_words(tokenizer: Tokenizer) -> Dictionary:
    """The stop words, normalised as the text is, so that a list with "The" removes "the"."""
    words = list(tokenizer.stop_words)
    if tokenizer.split == "unicode" and tokenizer.pattern is None:
        words = [unicodedata.normalize("NFC", word) for word in words]
    return Dictionary.of(Strings.of(map(str.lower, words) if tokenizer.lowercase else words))
