"""Term counts: the commonest terms, or one term's count."""

import pyarrow as pa
import pyarrow.compute as pc

from beam_pipelines.show.page import Page, Table, View
from beam_pipelines.show.rows import Best, pieces, spellings
from transforms.blocks.errors import InputError
from transforms.io.results import Result

_COLUMNS = ("term", "count")


def describe(result: Result, view: View) -> Page:
    best = Best([("count", "descending"), ("term", "ascending")], view.rows)
    tokens = result.manifest["totals"].get("tokens", 0)  # Also those under --min_count.
    wanted = spellings(view.term) if view.term else []
    for piece in pieces(result, _COLUMNS):
        best.add(piece.filter(pc.is_in(piece["term"], pa.array(wanted))) if wanted else piece)
    rows = [(term, count, 1e6 * count / tokens) for term, count in best.rows(_COLUMNS)]
    if wanted and not rows:
        raise InputError(f"{result.folder} has no term {view.term!r}.")
    facts = {"Terms": f"{result.manifest['rows']:,}", "Tokens": f"{tokens:,}"}
    title = "Count" if wanted else "Commonest terms"
    return Page("Word counts", facts, [Table(title, (*_COLUMNS, "per million"), rows, bar="count")])
