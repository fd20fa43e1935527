"""Ordering cells by a stored measure."""

import numpy as np
import pyarrow as pa

from transforms.blocks.arrays import Bools, Floats

# The value of each measure for two terms that meet as often as chance would have it.
_NEUTRAL = {"lift": 1, "pmi": 0, "npmi": 0}


def stored_sign(cells: pa.Table) -> Bools | None:
    """Which pairs meet at least as often as by chance, if any column tells."""
    for name, neutral in _NEUTRAL.items():
        if name in cells.column_names:
            return cells[name].to_numpy() >= neutral
    return None


def signed(cells: pa.Table, measure: str, attracts: Bools | None) -> Floats:
    """The measure, highest first. llr has no sign of its own, so it takes that of `attracts`."""
    values = cells[measure].to_numpy().astype(np.float64)
    return (
        np.where(attracts, values, -values) if measure == "llr" and attracts is not None else values
    )
