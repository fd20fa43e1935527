"""Compiled kernels that draw and spell the words of generated text."""

from typing import NamedTuple

import numpy as np
from numba import njit

# Word frequencies fall as 1/rank over a core vocabulary and faster beyond it, as English's do.
CORE_WORDS = 80_000
TAIL_EXPONENT = 2.4
ALL_WORDS = 1_500_000
QUANTILES = 1 << 15

# A topical word is swapped for its label's favourite among words of about the same frequency.
TOPICAL_SHARE = 0.1
FAMILY = 32
FUNCTION_WORDS = 64

MAX_WORD_BYTES = 80
TABLED_WORDS = 1 << 16
TABLED_WORD_BYTES = 40

# Twenty consonants, then six vowels.
ALPHABETS = {
    "latin": "tnshrdlcmwfgpbvkjxqzeaiouy",
    "accented": "tñšhřdłçmwfğpbvkjxqžéàïöuý",
    "cyrillic": "тнсрвлкмдпзбгчйхжшцщоеаиуы",
    "devanagari": "करनसतहमलपयदवबगजशचभथधािीेोु",
    "han": "的一是不了在人有我他这个们中来上大为和国地到以说时要",
}


class Style(NamedTuple):
    """What the kernel needs to know of a corpus."""

    labels: int
    mean_words: float
    heavy_tailed: bool
    punctuated: bool
    separator: int  # A byte, or 0 for none.
    listed_terms: int
    rare_terms: int


def rank_quantiles() -> np.ndarray:
    """The ranks that cut the word distribution into equally likely spans."""
    ranks = np.arange(1, ALL_WORDS + 1, dtype=np.float64)
    weights = 1 / (ranks + 0.5) / (1 + ranks / CORE_WORDS) ** (TAIL_EXPONENT - 1)
    cumulative = np.concatenate([[0], np.cumsum(weights)]) / weights.sum()
    return np.interp(np.linspace(0, 1, QUANTILES + 1), cumulative, np.arange(ALL_WORDS + 1))


def letter_codes(alphabets: list[str]) -> np.ndarray:
    """[alphabet, letter] -> the letter's UTF-8 bytes, padded with zeros."""
    codes = [[list(c.encode().ljust(3, b"\0")) for c in ALPHABETS[name]] for name in alphabets]
    return np.array(codes, np.uint8)


@njit(cache=True, inline="always")
def _mix(number: int) -> int:
    """SplitMix64's finaliser, cut to 62 bits so that it stays a signed integer."""
    z = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(2))  # type: ignore[return-value]


@njit(cache=True, inline="always")
def _put(letters: np.ndarray, alphabet: int, letter: int, out: np.ndarray, at: int) -> int:
    for i in range(3):
        out[at] = letters[alphabet, letter, i]
        at += out[at] != 0
    return at


@njit(cache=True)
def _spell(rank: int, letters: np.ndarray, out: np.ndarray, at: int) -> int:
    """Writes a word. Its consonants are its rank in bijective base 20, so no two are alike."""
    noise = _mix(rank)
    alphabet = (noise >> 50) % len(letters)
    rest = rank + 1
    while rest:
        rest -= 1
        at = _put(letters, alphabet, rest % 20, out, at)
        rest //= 20
        for _ in range((0, 1, 1, 1, 1, 1, 2, 2)[noise & 7]):
            noise >>= 2
            at = _put(letters, alphabet, 20 + noise % 6, out, at)
        noise >>= 3
    return at


@njit(cache=True)
def spelling_table(letters: np.ndarray) -> np.ndarray:
    """The commonest words, one a row, with the length in the last byte."""
    table = np.zeros((TABLED_WORDS, TABLED_WORD_BYTES), np.uint8)
    for rank in range(TABLED_WORDS):
        table[rank, -1] = _spell(rank, letters, table[rank], 0)
    return table


@njit(cache=True, inline="always")
def _draw_rank(noise: int, label: int, quantiles: np.ndarray) -> int:
    span = noise & (QUANTILES - 1)
    within = ((noise >> 16) & 0xFFFFFF) / (1 << 24)
    rank = int(quantiles[span] + within * (quantiles[span + 1] - quantiles[span]))
    if (noise >> 40) & 0xFFFF < TOPICAL_SHARE * 0x10000 and rank >= FUNCTION_WORDS:
        family = rank // FAMILY
        rank = family * FAMILY + _mix(family * 1_000_003 + label) % FAMILY
    return rank


@njit(cache=True, inline="always")
def _draw_length(noise: int, style: Style) -> int:
    first, second = ((noise & 0xFFFFFF) + 1) / (1 << 24), ((noise >> 24 & 0xFFFFFF) + 1) / (1 << 24)
    if style.heavy_tailed:  # Pareto with shape 2, cut at 2,000.
        return min(2_000, 1 + int(style.mean_words / 2 / np.sqrt(first)))
    return 1 + int(-style.mean_words / 2 * np.log(first * second))  # Gamma with shape 2.


@njit(cache=True, error_model="numpy", _nrt=False)
def fill(
    style: Style,
    tables: tuple[np.ndarray, np.ndarray, np.ndarray],
    state: np.ndarray,
    wanted_bytes: int,
    out: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> int:
    """Writes documents until they hold `wanted_bytes`, and returns their number.

    `state` is the random counter and the number of terms listed so far; `out` is text, offsets
    and labels. A document that outgrows the text buffer ends there.
    """
    quantiles, letters, spellings = tables
    text, offsets, labels = out
    counter, listed = state
    documents = at = 0
    while at < wanted_bytes and documents < len(labels):
        counter += 2
        label = _mix(counter - 1) % style.labels
        capital = style.punctuated
        for position in range(_draw_length(_mix(counter), style)):
            if at > len(text) - 2 * MAX_WORD_BYTES:
                break
            counter += 1
            noise = _mix(counter)
            rank = _draw_rank(noise, label, quantiles)
            if style.listed_terms:
                rank %= style.listed_terms
                if position % 4 != 3 and listed < style.listed_terms:
                    rank = listed
                    listed += 1
            elif style.rare_terms and position % 16 == 15:
                rank = noise % style.rare_terms
            if position and style.separator:
                text[at] = style.separator
                at += 1
            start = at
            if rank < TABLED_WORDS:
                # A copy of fixed size with unsigned indexes compiles to a few wide moves.
                for i in range(TABLED_WORD_BYTES):
                    text[np.uint64(at + i)] = spellings[np.uint64(rank), i]
                at += spellings[rank, TABLED_WORD_BYTES - 1]
            else:
                at = _spell(rank, letters, text, at)
            if style.punctuated:
                if capital and text[start] < 128:
                    text[start] -= 32
                mark = noise >> 58
                capital = mark == 0
                if mark < 2:
                    text[at] = ord(".") if capital else ord(",")
                    at += 1
        labels[documents] = label
        documents += 1
        offsets[documents] = at
        if style.listed_terms and listed == style.listed_terms:
            break
    state[0], state[1] = counter, listed
    return documents
