import re
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from transforms.blocks.strings import Strings
from transforms.classification.counters_parsing import parse_counters

ANY = object()
NUMBER = re.compile(r"-?[0-9]+(\.[0-9]*)?([eE][+-]?[0-9]+)?")
ESCAPE = re.compile(r"\\[,=*\\]|\\u00(?:[01][0-9a-f]|20)")


class BadLine(Exception):
    pass


def parse(*lines):
    text = Strings.of(lines)
    counters = parse_counters(text.data, text.starts, text.ends, BadLine)
    table, cells = counters.table, counters.table.cells
    labels = table.columns.to_list()
    counts = {
        (term, labels[cells.columns[cell]]): cells.values[cell]
        for row, term in enumerate(table.terms.to_list())
        for cell in range(*cells.offsets[row : row + 2])
    }
    return counts, counters.documents, counters.tokens, counters.all_documents


def cells_by_oracle(line):
    """(term, label, count) triples. Escaped characters hide in the private use area meanwhile."""

    def hide(escape):
        return chr(0xE000 + (ord(escape[0][1]) if len(escape[0]) == 2 else int(escape[0][2:], 16)))

    def name(text):
        if not (text := text.strip(" \t")):
            raise ValueError
        return ANY if text == "*" else text.translate({0xE000 + code: code for code in range(128)})

    def count(text):
        if not NUMBER.fullmatch(text) or Fraction(text) % 1 or not 0 <= Fraction(text) <= 10**15:
            raise ValueError
        return int(Fraction(text))

    line = ESCAPE.sub(hide, line.strip(" \t"))
    if match := re.fullmatch(rf"([WY]=.*)[ \t]({NUMBER.pattern})", line):
        fields = re.split(r",[ \t]*(?=[WY]=)", match[1])
        key = {field[0]: name(field[2:]) for field in fields}
        if len(key) < len(fields) or "Y" not in key:
            raise ValueError
        return [(key.get("W"), key["Y"], count(match[2]))]
    term, items = line.split("\t" if "\t" in line else " ", 1)
    pairs = [item.split("=") for item in items.split(",")]
    return [(name(term), name(label), count(n.strip(" \t"))) for label, n in pairs]


def oracle(*lines):
    counts, documents, tokens, all_documents = Counter(), Counter(), Counter(), 0
    for term, label, count in (cell for line in lines for cell in cells_by_oracle(line)):
        if label is ANY:
            all_documents += count if term is None else 0
        elif term is None or term is ANY:
            (documents if term is None else tokens)[label] += count
        else:
            counts[term, label] += count
    return dict(+counts), dict(documents), dict(tokens), all_documents


def glued(*pieces, min_size=0, max_size=3):
    return st.lists(st.sampled_from(pieces), min_size=min_size, max_size=max_size).map("".join)


PIECES = ["a", "é", "7", " ", "*", ",", "=", "\\", "\\,", "\\*", "\\\\", "W=", ",Y=", "\t"]
names = st.sampled_from(["a", "b", "*"]) | glued(*PIECES, "\\u000a", "\\u0020", "\\u0021", "\\u00")
numbers = st.integers(0, 99).map(str) | st.from_regex(
    r"-?[019]{0,17}(\.[05]{0,3})?([eE][+-]?[0-9]{0,2})?", fullmatch=True
)
gaps = glued(" ", "\t", min_size=1, max_size=2)
items = st.lists(st.builds("{}={}".format, names, numbers), min_size=1, max_size=3).map(",".join)
lines = st.one_of(
    st.builds("W={},Y={}{}{}".format, names, names, gaps, numbers),
    st.builds("Y={}, W={}{}{} ".format, names, names, gaps, numbers),
    st.builds("Y={}{}{}".format, names, gaps, numbers),
    st.builds("{}{}{}".format, names, gaps, items),
    glued(*PIECES, "Y=", min_size=1, max_size=8),
)


@settings(max_examples=300)
@given(st.lists(lines, max_size=6))
def test_the_parser_agrees_with_plain_python(lines):
    good = []
    for line in lines:
        try:
            oracle(line)
            good.append(line)
        except ValueError:
            with pytest.raises(BadLine) as raised:
                parse(*good, line)
            assert raised.value.args[0] == len(good)
    assert parse(*good) == oracle(*good)


def test_both_layouts_add_up():
    assert parse(
        "W=hockey,Y=sports\t3",
        "Y=sports,W=hockey   3.0",
        "hockey\tsports=1,worldNews=23",
        "W=ice rink,Y=Food, Drink\t1.25E10",
        r"W=\*,Y=a\,b\=\\" + "\t2",
        r"W=C:\temp,Y=sports 1",
        "W=*,Y=sports\t9",
        "Y=sports\t2",
        "Y=*\t2",
    ) == (
        {
            ("hockey", "sports"): 7,
            ("hockey", "worldNews"): 23,
            ("ice rink", "Food, Drink"): 12_500_000_000,
            ("*", "a,b=\\"): 2,
            ("C:\\temp", "sports"): 1,
        },
        {"sports": 2},
        {"sports": 9},
        2,
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("W=a,Y=b\t2.5", "whole number"),
        ("W=a,Y=b\t-1", "whole number"),
        ("a\tb=99999999999999999999", "whole number"),
        ("W=a,Y=b\t1e99999999999999999999", "whole number"),
        ("W=a,Y=b", "expected a counter"),
        ("W=a\t3", "expected a counter"),
        ("1\tsports\tsome text", "expected a counter"),
        ("W=a,Y=b,Y=c\t1", "more than one"),
        ("W=,Y=b\t1", "empty"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(line, cause):
    with pytest.raises(BadLine, match=rf"\(1, .*{cause}"):
        parse("Y=b 1", line)


def test_counts_that_would_overflow_are_refused():
    with pytest.raises(BadLine, match="add up to more than"):
        parse(*["W=a,Y=b 1e15"] * 10_000)
