"""Writing a saved model as event counters or word statistics, without a pipeline."""

from collections import Counter
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from transforms.blocks.arrays import Bytes
from transforms.classification.storage_format import StoredModel
from transforms.io.writing.lines import joined, text_bytes

LAYOUTS = ("counts", "word_statistics")

_SPECIAL = r"[\x00-\x1f,=*\\]|^ | $"


def counter_chunks(model: StoredModel, layout: str) -> Iterator[Bytes]:
    """The model's lines as UTF-8, some at a time."""
    model.require_counts(f"be written as {layout}")
    # First, so that no term's leading U+FEFF can be taken for a byte-order mark.
    yield text_bytes(pa.array([f"Y=*\t{sum(model.facts['documents'])}\n"]))
    tokens = Counter(dict(zip(model.labels, model.facts["unlisted"], strict=True)))
    for table in model.tables():
        for terms, labels, counts in (batch.columns for batch in table.to_batches()):
            yield text_bytes(_lines(escaped(terms), labels, counts, layout))
            cells = pa.table({"label": labels.flatten(), "count": counts.flatten()})
            sums = cells.group_by("label", use_threads=False).aggregate([("count", "sum")])
            tokens.update({row["label"]: row["count_sum"] for row in sums.to_pylist()})
    names, documents = escaped(pa.array(model.labels)).to_pylist(), model.facts["documents"]
    lines = [f"W=*,Y={name}\t{n}\n" for name, n in zip(names, tokens.values(), strict=True)]
    if any(documents):
        lines += [f"Y={name}\t{n}\n" for name, n in zip(names, documents, strict=True)]
    yield text_bytes(pa.array(lines))


def escaped(names: pa.Array) -> pa.Array:
    is_special = pc.match_substring_regex(names, _SPECIAL)
    if not is_special.true_count:
        return names
    special = pc.replace_substring_regex(names.filter(is_special), r"[,=*\\]", r"\\\0")
    for code in set(text_bytes(special).tobytes()) & set(range(0x20)):
        special = pc.replace_substring(special, chr(code), f"\\u{code:04x}")
    for edge in ("^ ", " $"):
        special = pc.replace_substring_regex(special, edge, r"\\u0020", max_replacements=1)
    return pc.replace_with_mask(names, is_special, special)


def _lines(terms: pa.Array, labels: pa.Array, counts: pa.Array, layout: str) -> pa.Array:
    codes = labels.flatten()
    names = escaped(codes.dictionary).take(codes.indices)
    if layout == "counts":
        terms = terms.take(pc.list_parent_indices(counts))
        return joined("W=", terms, ",Y=", names, "\t", counts.flatten(), "\n")
    offsets = pc.subtract(counts.offsets, counts.offsets[0])
    items = pa.ListArray.from_arrays(offsets, joined(names, "=", counts.flatten()))
    return joined(terms, "\t", pc.binary_join(items, pa.scalar(",", pa.large_string())), "\n")
