"""Reading files into blocks: finding them, settling their columns, cutting and parsing them."""

import importlib
from typing import TYPE_CHECKING, Any

from transforms.io.reading.options import FORMATS, Purpose, ReadOptions

if TYPE_CHECKING:
    from transforms.io.reading.documents import Documents, ReadDocuments
    from transforms.io.reading.files import InputFile, estimated_text_bytes, find_files
    from transforms.io.reading.locations import place_of
    from transforms.io.reading.positions import LimitRejected, Numbering, Rejected, with_ids
    from transforms.io.reading.raw import ColumnBlock, LineBlock, ReadColumns, ReadLines

__all__ = [
    "FORMATS",
    "ColumnBlock",
    "Documents",
    "InputFile",
    "LimitRejected",
    "LineBlock",
    "Numbering",
    "Purpose",
    "ReadColumns",
    "ReadDocuments",
    "ReadLines",
    "ReadOptions",
    "Rejected",
    "estimated_text_bytes",
    "find_files",
    "place_of",
    "with_ids",
]


def __getattr__(name: str) -> Any:
    # Flags are declared and checked before Arrow and Beam are imported.
    modules = ("files", "positions", "locations", "documents", "raw")
    for module_name in modules if name in __all__ else ():
        module = importlib.import_module(f"{__name__}.{module_name}")
        if hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
