"""Whether two results agree, judged by a few sums that one scan of each gives.

Every value enters a sum with a weight that is a hash of its row's terms or id, so a count in the
wrong cell changes the digest, and the order of rows and files does not.
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

Digest = dict[str, float]

# Past this, weighted sums cover the rows of one term in 16; the row count and total cover all.
SAMPLED_ABOVE_ROWS = 50_000_000
SAMPLE_EVERY = 16
_RECORD = [("term", "<i4"), ("neighbor", "<i4"), ("count", "<f8")]


def _weight(column: str, modulus: int) -> str:
    return f"(hash({column}::VARCHAR) % {modulus} + 1)::BIGINT"


def digest_of(folder: Path) -> Digest:
    import duckdb

    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    files = sorted(map(str, folder.glob("part*")))
    if files[0].endswith(".bin"):
        return _of_glove_records(db, folder, files)
    readers = {
        ".parquet": f"read_parquet({files})",
        ".jsonl": f"read_json({files})",
        ".tsv": f"read_csv({files}, delim='\t', header=true)",
    }
    db.execute(f"CREATE VIEW result AS FROM {readers[Path(files[0]).suffix]}")
    columns = db.table("result").columns

    def sums(where: str = "true", **expressions: str) -> Digest:
        values = db.sql(f"SELECT {', '.join(expressions.values())} FROM result WHERE {where}")
        return dict(zip(expressions, values.fetchall()[0], strict=True))

    if "predicted" in columns:
        correct = "count_if(contains(labels::VARCHAR, predicted::VARCHAR))"
        if db.table("result").types[columns.index("labels")].id == "list":
            correct = "count_if(list_contains(labels, predicted))"
        scores = {"scores": f"sum(score * {_weight('id', 1009)})"} if "score" in columns else {}
        return sums(rows="count(*)", correct=correct, **scores)
    totals = sums(rows="count(*)", total="sum(count)")
    weight = _weight("term", 1009)
    if "neighbor" in columns:
        weight += f" * {_weight('neighbor', 1013)}"
    values = {c: f"sum({c} * {weight})" for c in columns if c not in ("term", "neighbor")}
    return totals | sums(f"hash(term::VARCHAR) % {_every(totals['rows'])} = 0", **values)


def _every(rows: float) -> int:
    return SAMPLE_EVERY if rows > SAMPLED_ABOVE_ROWS else 1


def _of_glove_records(db: Any, folder: Path, files: list[str]) -> Digest:
    import numpy as np
    import pyarrow as pa

    every = _every(sum(Path(file).stat().st_size for file in files) / 16)
    lines = (folder / "vocab.txt").read_bytes().split(b"\n")[:-1]
    # Ids start at 1. GloVe cuts a long term at a byte, which may split a character.
    terms = ["", *(line.rsplit(b" ", 1)[0].decode(errors="replace") for line in lines)]
    as_term, as_neighbor = (
        db.from_arrow(pa.table({"t": terms}))
        .select(f"{_weight('t', 1009)} * (hash(t) % {every} = 0)::INTEGER, {_weight('t', 1013)}")
        .fetchnumpy()
        .values()
    )
    digest: Digest = {"rows": 0, "total": 0, "count": 0}
    for file in files:
        with open(file, "rb") as stream:
            while len(cells := np.fromfile(stream, _RECORD, 1 << 18)):
                weights = as_term[cells["term"]] * as_neighbor[cells["neighbor"]]
                digest["rows"] += len(cells)
                digest["total"] += float(cells["count"].sum())
                digest["count"] += float((cells["count"] * weights).sum())
    return digest


def differences(ours: Digest, theirs: Digest, flags: dict[str, Any]) -> list[str]:
    """The sums that differ by more than rounding and the breaking of ties can explain."""
    names = sorted(ours.keys() | theirs.keys())
    if flags.get("algorithm") in ("logistic", "nbsvm"):
        names = ["rows"]  # The learners differ, so tables give each one's accuracy.

    def agrees(name: str) -> bool:
        if name not in ours or name not in theirs:
            return False
        a, b = ours[name], theirs[name]
        if name == "correct":
            return abs(a - b) <= ours["rows"] // 10_000
        if flags.get("top_k") and name != "rows":
            return math.isclose(a, b, rel_tol=1e-3)  # Peers keep other neighbours among equals.
        if isinstance(a, int) and isinstance(b, int):
            return a == b
        return math.isclose(a, b, rel_tol=1e-6 if name == "scores" else 1e-9)

    return [f"{n}: {ours.get(n)} against {theirs.get(n)}" for n in names if not agrees(n)]


if __name__ == "__main__":
    print(json.dumps(digest_of(Path(sys.argv[1]))))
