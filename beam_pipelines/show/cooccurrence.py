"""A co-occurrence matrix: one term's neighbors, or the strongest associations of all."""

import numpy as np
import pyarrow as pa

from beam_pipelines.show.measures import signed, stored_sign
from beam_pipelines.show.page import Page, Section, Table, View
from beam_pipelines.show.rows import best_of, spellings
from transforms.blocks.arrays import Floats
from transforms.blocks.errors import InputError
from transforms.cooccurrence.results import find_row
from transforms.io.results import Result

# Beyond this, a pass over every cell takes longer than a glance should.
_CELLS_AT_A_GLANCE = 10_000_000


def describe(result: Result, view: View) -> Page:
    stored = result.columns[2:]
    if view.rank_by and view.rank_by not in stored:
        raise InputError(
            f"{result.folder} has no {view.rank_by!r}, only {', '.join(stored)}. "
            "cooccur --measures stores others."
        )
    if view.term is not None:
        return _neighbors(result, view.term, view)
    facts, sections = _facts(result), list[Section]()
    if view.full or view.rank_by or result.manifest["rows"] <= _CELLS_AT_A_GLANCE:
        from beam_pipelines.launch import compiling
        from beam_pipelines.show.associations import strongest

        with compiling.announced():
            sections += strongest(result, view.rank_by, view.rows)
    else:
        facts["Next"] = "--term W for a term's neighbors, --html FILE for the strongest pairs"
    return Page("Co-occurrence", facts, sections)


def _facts(result: Result) -> dict[str, str]:
    settings, totals = result.manifest["settings"], result.manifest["totals"]
    context = settings["context"]
    facts = {"Context": f"window of {settings['window']}" if context == "window" else context}
    facts |= {name.title(): f"{totals[name]:,}" for name in ("tokens", "terms") if name in totals}
    return facts | {"Cells": f"{result.manifest['rows']:,}"}


def _neighbors(result: Result, typed: str, view: View) -> Page:
    cells = next(filter(len, (find_row(result, term) for term in spellings(typed))), None)
    if cells is None:
        raise InputError(f"{result.folder} has no neighbors for {typed!r}.")
    settings, columns, note = result.manifest["settings"], result.columns[1:], ""
    chosen_by = settings["rank_by"] if settings.get("top_k") else None
    measure = view.rank_by or chosen_by or [*result.columns[3:], "count"][0]
    if measure == chosen_by:  # Then the row is stored best first.
        ranks: Floats = -np.arange(len(cells), dtype=np.float64)
    else:
        ranks = signed(cells, measure, stored_sign(cells))
        if measure == "llr" and stored_sign(cells) is None:
            note = "llr is high for pairs that avoid each other, too. Storing lift puts those last."
    ranked = cells.append_column("rank", pa.array(ranks))
    best = best_of([ranked], [("rank", "descending"), ("neighbor", "ascending")], view.rows)
    bar = measure if measure in columns else "count"
    table = Table(f"Neighbors by {measure}", columns, best.rows(columns), note, bar=bar)
    return Page(f"Term: {cells['term'][0]}", {"Neighbors": f"{len(cells):,}"}, [table])
