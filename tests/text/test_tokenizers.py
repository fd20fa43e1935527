import re
import sys
from collections import Counter
from itertools import pairwise
from unittest import mock

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.text import oracle
from transforms.blocks.documents import DocumentBlock, Piece
from transforms.blocks.errors import InputError
from transforms.blocks.strings import Strings
from transforms.text import plain, tokens
from transforms.text.automata import automaton_of
from transforms.text.seams import ngrams_across
from transforms.text.tokenizer import BUILT_IN, Tokenizer
from transforms.text.tokens import tokenize
from transforms.text.vocabulary import code_point_order

AWKWARD = (
    "abZ_9 \t\r\x00\x0c\x1c*.'\u0085\u00a0\u2028"
    "eÉ\u0301\u0323\u0307ΣİȺKßǅ\u212b\u0958\u093cक\u09c7\u09be"
    "今天のカ\u3099กิ\u0e48\u0e38\u1100\u1161\u11a8가😀\U00020000"
)
fragments = st.one_of(
    st.text(AWKWARD, max_size=12),
    st.text(max_size=6),
    st.sampled_from(["Plain ASCII words, and more of them. " * 3, "x" * 70, "a b " * 20]),
    st.text("жéकে𐐨 a", min_size=20, max_size=70),
)
documents = st.lists(st.lists(fragments, max_size=6).map("".join), max_size=6)


def block_of(texts, tokenizer, piece=None):
    return tokenize(DocumentBlock.of((0,), pa.array(texts, pa.string()), piece=piece), tokenizer)


def terms_of(texts, **settings):
    block = block_of(texts, Tokenizer(**settings))
    terms = block.terms.to_list()
    assert len(set(terms)) == len(terms)
    return [[terms[i] for i in block.ids[a:b]] for a, b in pairwise(block.offsets)]


@pytest.mark.parametrize("lowercase", [True, False])
@pytest.mark.parametrize("split", BUILT_IN)
@settings(max_examples=200)
@given(documents)
def test_built_in_tokenizers_follow_their_definitions(split, lowercase, texts):
    expected = [oracle.tokens(text, split, lowercase) for text in texts]
    assert terms_of(texts, split=split, lowercase=lowercase) == expected


@pytest.mark.parametrize("split", BUILT_IN)
@settings(max_examples=150, deadline=None)
@given(st.lists(documents, max_size=4), st.integers(1, 400), st.integers(1, 400), st.booleans())
def test_runs_without_python_end_and_resume_anywhere(split, lists, run, stretch, lowercase):
    texts = [text for texts in lists for text in [*texts, "a b c d", "", "Ünï x"]]
    with (
        mock.patch.multiple(tokens, _FEWEST_BYTES_FOR_RUNS=0, _STRETCH_BYTES=stretch),
        mock.patch.multiple(plain, _STRETCH_BYTES=run),
    ):
        found = terms_of(texts, split=split, lowercase=lowercase)
    assert found == [oracle.tokens(text, split, lowercase) for text in texts]


def test_a_large_block_whose_dictionary_must_grow():
    texts = [f"Term{n} of{n % 1000} " + "x" * (n % 40) for n in range(270_000)]
    texts[100_000], texts[200_000] = "e\u0301 ΟΔΟΣ", "long text " * 20_000
    assert sum(map(len, texts)) > tokens._FEWEST_BYTES_FOR_RUNS
    expected = [text.lower().split() for text in texts]
    expected[100_000] = ["é", "οδος"]
    assert terms_of(texts) == expected


def test_every_code_point_of_the_first_two_planes():
    codes = [*range(0xD800), *range(0xE000, 0x20000), sys.maxunicode]
    texts = [f"a{chr(code)} {chr(code)}" for code in codes]
    assert terms_of(texts) == [oracle.tokens(text) for text in texts]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("मुझे किताबें पसंद हैं", ["मुझे", "किताबें", "पसंद", "हैं"]),
        ("\u00e9 e\u0301", ["é", "é"]),
        ("今天天气很好", ["今天", "天天", "天气", "气很", "很好"]),
    ],
)
def test_scripts(text, expected):
    assert terms_of([text]) == [expected]


@given(documents, st.integers(1, 4))
def test_stop_words_go_before_ngrams_are_formed(texts, longest):
    kept = [[word for word in oracle.tokens(text) if word not in ("a", "and")] for text in texts]
    expected = [oracle.ngrams(words, longest) for words in kept]
    assert terms_of(texts, ngrams=longest, stop_words=["A", "and"]) == expected


@given(st.lists(st.text("ab ", max_size=9), min_size=1, max_size=6), st.integers(1, 4))
def test_pieces_and_seams_hold_the_ngrams_of_the_whole(pieces, longest):
    blocks = [block_of([text], Tokenizer(ngrams=longest), Piece((0,), 0)) for text in pieces]
    found = Counter(ngrams_across([block.rim for block in blocks], longest))
    for block in blocks:
        found.update(block.terms.take(block.ids).to_list())
    assert found == Counter(oracle.ngrams(" ".join(pieces).split(), longest))


def test_a_pattern_gives_whole_nonempty_matches():
    assert terms_of(["Ab-c  d"], pattern=r"(\w)*") == [["ab", "c", "d"]]
    assert terms_of(["Ab-c d"], pattern=r"\S+ d", lowercase=False) == [["Ab-c d"]]


patterns = st.recursive(
    st.sampled_from(["a", "B", "é", " ", ".", r"\w", r"\S", r"\d", "[^a]", "[a-cſ']", r"\b", ""]),
    lambda inner: st.one_of(
        st.builds("{}{}".format, inner, inner),
        st.builds("({}|{})".format, inner, inner),
        st.builds(
            "(?:{}){}{}".format,
            inner,
            st.sampled_from(["*", "+", "?", "{2}", "{1,3}", "{2,}"]),
            st.sampled_from(["", "", "?"]),
        ),
    ),
    max_leaves=6,
)


@settings(max_examples=150, deadline=None)
@given(
    st.sampled_from(["", "(?i)", "(?a)", "(?s)"]),
    patterns,
    patterns,
    st.randoms(use_true_random=True),
)
def test_a_pattern_matches_as_in_python(flags, first, second, random):
    pattern = f"{flags}{first}[^B]{second}"
    texts = ["".join(random.choices("aaabBcsé 7٣'\n_😀", k=size % 14)) for size in range(300)]
    expected = [[match[0] for match in re.finditer(pattern, text)] for text in texts]
    assert terms_of(texts, pattern=pattern, lowercase=False) == expected


@pytest.mark.parametrize(
    ("pattern", "is_compiled"),
    [
        (r"(?u)\b\w\w+\b", True),
        (r"[a-z](?:\S*[a-z])?", True),
        (r"\w+(?:'\w+)?|[^\w\s]", True),
        (r"\w{2,15}", True),
        (r"(?<= )\w+", False),
        (r"^\w+", False),
        (r"(\w)\1", False),
        (r"\w++", False),
        (r"(?a:\w)+", False),
        (r"\w{1,100000}", False),
        (r"[ax]*a[ax]{12}", False),
    ],
)
@settings(max_examples=30, deadline=None)
@given(texts=documents)
def test_usual_patterns_are_compiled_and_the_others_still_work(pattern, is_compiled, texts):
    assert bool(automaton_of(pattern)) == is_compiled
    expected = [[match[0] for match in re.finditer(pattern, text.lower())] for text in texts]
    assert terms_of(texts, pattern=pattern) == expected


@given(
    st.sets(
        st.builds(
            str.__add__,
            st.sampled_from(["", "a" * 7, "a" * 13, "b" * 13, "a" * 30]),
            st.text("\0aé😀", max_size=4),
        )
    )
)
def test_terms_sort_in_code_point_order(terms):
    terms |= {f"{group:08}{term}" for group in range(300) for term in sorted(terms)[:3]}
    strings = Strings.of(terms)
    assert strings.take(code_point_order(strings)).to_list() == sorted(terms)


@pytest.mark.parametrize("before", [1, 9_999, 15_000])
def test_limit_on_combining_marks_in_a_row(before):
    text = "a" * before + "\u0301" * 9_999 + "\u0323"
    assert terms_of([text]) == [oracle.tokens(text)]
    with pytest.raises(InputError, match="more than 10,000 combining marks"):
        terms_of([text + "\u0301"])


def test_a_function_splits():
    assert terms_of(["A b;c", ""], split=lambda text: text.split(";")) == [["a b", "c"], []]


@pytest.mark.parametrize(
    "settings",
    [{"split": "words"}, {"pattern": "("}, {"ngrams": 0}, {"split": "alnum", "pattern": "a"}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        Tokenizer(**settings)


def test_settings_survive_json():
    tokenizer = Tokenizer(pattern=r"\w+", lowercase=False, ngrams=2, stop_words={"b", "a"})
    assert Tokenizer.from_settings(tokenizer.to_settings()) == tokenizer
