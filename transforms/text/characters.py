"""What the scanner needs to know of each code point, looked up in `unicodedata` on first sight.

Describing all of Unicode at once would take longer than a small job does.
"""

import functools
import sys
import unicodedata
from collections.abc import Iterable
from itertools import takewhile

import numpy as np

from transforms.blocks.errors import InputError

MAX_MARKS = 10_000

# An entry holds the lower-case code point, then these flags, then the canonical combining class.
LOWER_CASE = (1 << 21) - 1
KNOWN = 1 << 21
WORD = 1 << 22
UNSPACED = 1 << 23
IRREGULAR_CASE = 1 << 24
NEVER_IN_NFC = 1 << 25
JOINS_PREVIOUS = 1 << 26
JOINS_NEXT = 1 << 27
COMBINING_CLASS_SHIFT = 32

UNSPACED_SCRIPTS = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x3007),  # Han iteration marks and zero
    (0x3021, 0x3029),  # Han numerals
    (0x3038, 0x303B),
    (0x3040, 0x30FF),  # Kana
    (0x31F0, 0x31FF),
    (0x3400, 0x9FFF),  # Han
    (0xA9E0, 0xA9FF),  # Myanmar extensions
    (0xAA60, 0xAA7F),
    (0xF900, 0xFAFF),  # Han compatibility forms
    (0xFF66, 0xFF9F),  # Half-width kana
    (0x1AFF0, 0x1B16F),  # Historic kana
    (0x20000, 0x3FFFF),  # Han extensions
)

TABLE = np.zeros(sys.maxunicode + 1, np.int64)
TABLE[:128] = [
    ord(chr(code).lower()) | KNOWN | JOINS_NEXT | WORD * chr(code).isalnum() for code in range(128)
]


def learn(code_points: Iterable[int]) -> None:
    """Fills in TABLE. Threads that race here write the same values."""
    for code in code_points:
        TABLE[code] = _describe(code)


def composed(text: str) -> str:
    """The text in NFC. Python sorts each run of marks in quadratic time, hence their limit."""
    # A run past the limit cannot fit between two of these positions.
    for at in range(MAX_MARKS, len(text), MAX_MARKS):
        before = _leading_marks(reversed(text[at - MAX_MARKS : at]))
        if before + _leading_marks(text[at : at + MAX_MARKS + 1]) > MAX_MARKS:
            raise InputError(
                f"The text that starts {text[:40]!r} has more than {MAX_MARKS:,} combining marks "
                "in a row, which is the limit of the unicode tokenizer."
            )
    return unicodedata.normalize("NFC", text)


def _leading_marks(text: Iterable[str]) -> int:
    return sum(1 for _ in takewhile(lambda c: unicodedata.category(c)[0] == "M", text))


def _describe(code: int) -> int:
    character = chr(code)
    lower = character.lower()
    decomposed = unicodedata.normalize("NFD", character)
    firsts, seconds = _composable()
    is_word = unicodedata.category(character)[0] in "LMN"
    return (
        ord(lower[0])
        | KNOWN
        | WORD * is_word
        | UNSPACED * (is_word and any(first <= code <= last for first, last in UNSPACED_SCRIPTS))
        # A capital sigma has two lower cases, chosen by its place in the word.
        | IRREGULAR_CASE * (len(lower) > 1 or character == "Σ")
        | NEVER_IN_NFC * (unicodedata.normalize("NFC", character) != character)
        | JOINS_PREVIOUS * (ord(decomposed[0]) in seconds)
        | JOINS_NEXT * (code in firsts or decomposed != character)
        | unicodedata.combining(character) << COMBINING_CLASS_SHIFT
    )


@functools.cache
def _composable() -> tuple[set[int], set[int]]:
    """The first and the second halves of canonical compositions."""
    # Hangul composes by arithmetic, so its jamo are in no table.
    firsts, seconds = set(range(0x1100, 0x1113)), set(range(0x1161, 0x11C3))
    for mapping in filter(None, map(unicodedata.decomposition, map(chr, range(0x20000)))):
        parts = mapping.split()
        if len(parts) == 2 and not mapping.startswith("<"):
            firsts.add(int(parts[0], 16))
            seconds.add(int(parts[1], 16))
    return firsts, seconds
