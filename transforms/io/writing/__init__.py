"""Writing a result folder: claim it, write parts under unpublished names, commit them."""

import importlib
from typing import TYPE_CHECKING, Any

from transforms.io.writing.claims import abandon, claim_output, completed, release
from transforms.io.writing.destination import Destination
from transforms.io.writing.scratch import add_scratch, local_scratch_root

if TYPE_CHECKING:
    from transforms.io.writing.commit import Commit, announce
    from transforms.io.writing.parquet import ParquetTuning
    from transforms.io.writing.parts import Part, write_bytes, write_part

__all__ = [
    "Commit",
    "Destination",
    "ParquetTuning",
    "Part",
    "abandon",
    "add_scratch",
    "announce",
    "claim_output",
    "completed",
    "local_scratch_root",
    "release",
    "write_bytes",
    "write_part",
]


def __getattr__(name: str) -> Any:
    # `show` imports `lines` from this package, and must not wait for Beam.
    for module_name in ("parquet", "parts", "commit") if name in __all__ else ():
        module = importlib.import_module(f"{__name__}.{module_name}")
        if hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
