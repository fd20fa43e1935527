"""The compiled loop behind the three built-in tokenizers."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from transforms.blocks.arrays import Bools, Bytes, Int64s, Out
from transforms.blocks.intrinsics import WORD, decode_utf8, low_bits, pointer_to, trailing_zeros
from transforms.blocks.kernels import brief_kernel, inlined, kernel
from transforms.blocks.strings import Strings
from transforms.text import characters
from transforms.text.spans import Spans

UNICODE, WHITESPACE, ALNUM = range(3)
RULES = {"unicode": UNICODE, "whitespace": WHITESPACE, "alnum": ALNUM}
_LANES = 64
_LEARNED_AT_ONCE = 4096


class ScanBuffers(NamedTuple):
    """What `scan_into` writes to."""

    data: Bytes
    edges: Int64s
    offsets: Int64s
    irregular: Bools
    unknown: Int64s

    @classmethod
    def of(cls, size: int, documents: int) -> "ScanBuffers":
        # A lower-case letter takes up to half as many bytes again, and a token at least two in all.
        return cls(
            np.empty(size * 3 // 2 + _LANES, np.uint8),
            np.empty(2 * (size // 2 + documents), np.int64),
            np.empty(documents + 1, np.int64),
            np.empty(documents, np.bool_),
            np.empty(_LEARNED_AT_ONCE, np.int64),
        )


def scan(text: Bytes, starts: Int64s, ends: Int64s, rule: int, lowercase: bool) -> Spans:
    """Tokenizes the documents `text[starts[i]:ends[i]]`, which must be valid UTF-8."""
    spans, irregular = _scan_learning(text, starts, ends, rule, lowercase)
    if irregular is None:
        return spans
    # Composing accents and context-dependent case are rare, and Python knows their rules.
    rewritten = Strings.from_spans(text, starts[irregular], ends[irregular]).to_list()
    if rule == UNICODE:
        rewritten = [characters.composed(document) for document in rewritten]
    if lowercase:
        rewritten = [document.lower() for document in rewritten]
    both = Strings.concat([Strings.from_spans(text, starts, ends), Strings.of(rewritten)])
    rows = np.arange(len(starts))
    rows[irregular] = np.arange(len(starts), len(both))
    return _scan_learning(both.data, both.starts[rows], both.ends[rows], rule, lowercase)[0]


def _scan_learning(
    text: Bytes, starts: Int64s, ends: Int64s, rule: int, lowercase: bool
) -> tuple[Spans, Bools | None]:
    """Also marks the documents that need Python's help, if there are any.

    NumPy's sums and zeros release the GIL. Beside a thread that runs Python, getting it back that
    often takes longer than the scan, so only the kernel does such work.
    """
    buffers = ScanBuffers.of(_total_length(starts, ends), len(starts))
    data, edges, offsets, irregular, unknown = buffers
    source = (text, starts, ends, rule, lowercase, characters.TABLE)
    while (written := scan_into(*source, *buffers)) < 0:
        characters.learn(unknown[unknown > 0].tolist())
    token_starts, token_ends = edges.reshape(2, len(edges) // 2)[:, : offsets[-1]]
    spans = Spans(data[:written], token_starts, token_ends, offsets)
    return spans, irregular if 1 in irregular.tobytes() else None


@brief_kernel
def _total_length(starts: Int64s, ends: Int64s) -> int:
    total = 0
    for index in range(len(starts)):
        total += ends[index] - starts[index]
    return total


@intrinsic
def _copy_and_classify(_: Any, text: Any, at: Any, data: Any, written: Any, lowercase: Any) -> Any:
    """Copies 64 bytes. Gives masks of letters and digits, spaces, non-ASCII and its first bytes."""
    masks = types.UniTuple(types.uint64, 4)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), _LANES)
        source = pointer_to(context, builder, text, arguments[0:2], vector, _LANES)
        target = pointer_to(context, builder, data, arguments[2:4], vector, _LANES)
        chunk = builder.load(source, align=1)

        def repeated(byte: int) -> Any:
            return ir.Constant(vector, [byte] * _LANES)

        def within(first: str, last: str) -> Any:
            shifted = builder.sub(chunk, repeated(ord(first)))
            return builder.icmp_unsigned("<=", shifted, repeated(ord(last) - ord(first)))

        lowered = builder.select(within("A", "Z"), builder.or_(chunk, repeated(0x20)), chunk)
        builder.store(builder.select(arguments[4], lowered, chunk), target, align=1)
        classes = (
            builder.or_(builder.or_(within("A", "Z"), within("a", "z")), within("0", "9")),
            builder.or_(within("\t", "\r"), within(" ", " ")),
            builder.icmp_signed("<", chunk, repeated(0)),
            builder.icmp_unsigned(">=", chunk, repeated(0xC0)),
        )
        return context.make_tuple(builder, masks, [builder.bitcast(c, WORD) for c in classes])

    return masks(text, types.int64, data, types.int64, types.boolean), generate


@inlined
def _encode(code: int, data: Bytes, at: int) -> int:
    """Writes a code point as UTF-8, and gives the position after it."""
    if code < 0x80:
        data[at] = code
        return at + 1
    length = 2 + (code >= 0x800) + (code >= 0x10000)
    for index in range(length - 1, 0, -1):
        data[at + index] = 0x80 | code & 0x3F
        code >>= 6
    data[at] = 0xF00 >> length & 0xFF | code
    return at + length


@inlined
def _add_edge(edges: Int64s, count: int, position: int) -> int:
    """Opens a token if none is open (`count` is even), else closes it. Starts precede all ends."""
    edges[np.uint64((count & 1) * (len(edges) >> 1) + (count >> 1))] = position
    return count + 1


@inlined
def _plain_letters(
    text: Bytes, at: int, length: int, leads: np.uint64, lowercase: bool, table: Int64s
) -> tuple[int, int]:
    """How many of `length` bytes hold, beside ASCII, only letters that stay as they are.

    Also the entry of the last character among them. `leads` marks the first byte of each letter.
    """
    length = min(length, trailing_zeros(leads & ~low_bits(_LANES - 3)))
    leads &= low_bits(length)
    last, last_end = 0, 0
    ignored = characters.JOINS_NEXT | (0 if lowercase else characters.LOWER_CASE)
    while leads:
        lead = trailing_zeros(leads)
        code, size = decode_utf8(text, at + lead)
        entry = table[np.uint64(code)]
        if entry | ignored != characters.KNOWN | characters.WORD | code | ignored:
            length = lead
            break
        last, last_end = entry, lead + size
        leads &= leads - np.uint64(1)
    return length, last if last_end == length else characters.JOINS_NEXT


@kernel
def scan_into(
    text: Bytes,
    starts: Int64s,
    ends: Int64s,
    rule: int,
    lowercase: bool,
    table: Int64s,
    data: Out[Bytes],
    edges: Out[Int64s],
    offsets: Out[Int64s],
    irregular: Out[Bools],
    unknown: Out[Int64s],
) -> int:
    """Returns the bytes written to `data`, or -1 if it met code points that `table` lacks."""
    written = count = offsets[0] = 0
    complete = True
    for slot in range(len(unknown)):
        unknown[slot] = 0
    for document in range(len(starts)):
        at, end = starts[document], ends[document]
        irregular[document] = False
        unspaced_run = previous_start = previous_class = 0
        starter = characters.JOINS_NEXT
        while at < end:
            if unspaced_run == 0 and at + _LANES <= len(text):
                alphanumeric, space, foreign, leads = _copy_and_classify(
                    text, at, data, written, lowercase
                )
                inside = alphanumeric | foreign if rule == UNICODE else ~space
                length, last = min(end - at, _LANES), characters.JOINS_NEXT
                if rule == ALNUM:
                    length = min(length, trailing_zeros(~(alphanumeric | space)))
                elif leads and (rule == UNICODE or lowercase):
                    length, last = _plain_letters(text, at, length, leads, lowercase, table)
                changes = (inside ^ (inside << np.uint64(1) | np.uint64(count & 1))) & low_bits(
                    length
                )
                while changes:
                    count = _add_edge(edges, count, written + trailing_zeros(changes))
                    changes &= changes - np.uint64(1)
                if length:
                    at += length
                    written += length
                    starter, previous_class = last, 0
                    continue
            if rule == WHITESPACE and not lowercase and text[at] >= 0x80:
                # The step above may have stopped inside a character; bytes will do here.
                if count & 1 == 0:
                    count = _add_edge(edges, count, written)
                data[written] = text[at]
                at += 1
                written += 1
                continue

            code, length = decode_utf8(text, at)
            at += length
            entry = table[code]
            if entry == 0:
                unknown[code % _LEARNED_AT_ONCE] = code
                complete = False
            if lowercase:
                code = entry & characters.LOWER_CASE
                if entry & characters.IRREGULAR_CASE:
                    irregular[document] = True
            if rule == UNICODE:
                is_word = entry & characters.WORD != 0
                combining_class = entry >> characters.COMBINING_CLASS_SHIFT
                if (
                    entry & characters.NEVER_IN_NFC
                    or 0 < combining_class < previous_class
                    or (entry & characters.JOINS_PREVIOUS and starter & characters.JOINS_NEXT)
                ):
                    irregular[document] = True
                previous_class = combining_class
                if combining_class == 0:
                    starter = entry
                if entry & characters.UNSPACED:
                    if count & 1 and unspaced_run != 1:
                        count = _add_edge(edges, count, written)
                    if unspaced_run > 1:
                        count = _add_edge(edges, count, previous_start)
                    unspaced_run += 1
                    previous_start = written
                elif unspaced_run:
                    count = _add_edge(edges, count, written)
                    unspaced_run = 0
            else:
                is_word = not (code == 32 or 9 <= code <= 13)
                is_kept = code == 95 or (code < 0x80 and entry & characters.WORD != 0)
                if rule == ALNUM and is_word and not is_kept:
                    continue
            if is_word != count & 1:
                count = _add_edge(edges, count, written)
            written = _encode(code, data, written)
        if count & 1:
            count = _add_edge(edges, count, written)
        offsets[document + 1] = count >> 1
    return written if complete else -1
