import sys
from collections import Counter
from itertools import pairwise

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.text import oracle
from transforms.blocks.documents import DocumentBlock, Piece
from transforms.blocks.errors import InputError
from transforms.text.seams import ngrams_across
from transforms.text.tokenizer import BUILT_IN, Tokenizer
from transforms.text.tokens import tokenize

AWKWARD = (
    "abZ_9 \t\r\x00\x0c\x1c*.'\u0085\u00a0\u2028"
    "eÉ\u0301\u0323\u0307ΣİȺKßǅ\u212b\u0958\u093cक\u09c7\u09be"
    "今天のカ\u3099กิ\u0e48\u0e38\u1100\u1161\u11a8가😀\U00020000"
)
fragments = st.one_of(
    st.text(AWKWARD, max_size=12),
    st.text(max_size=6),
    st.sampled_from(["Plain ASCII words, and more of them. " * 3, "x" * 70, "a b " * 20]),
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
