"""What a job wants from its input, and what the user has said about the files."""

import codecs
import enum
from dataclasses import dataclass

from transforms.blocks.errors import InputError

FORMATS = ("tsv", "csv", "jsonl", "parquet", "txt")


class Purpose(enum.Enum):
    """Decides a block's `fields`. The value starts the names of the read's ledger accounts."""

    TRAINING = "training"
    """`labels`. Records without any are skipped and counted."""
    CLASSIFYING = "classifying"
    """`id` (see `with_ids`), `labels` (empty lists if there are none), then the kept columns."""
    TEXT = "text"
    """No fields but the kept columns."""
    BASKET_LINES = "basket lines"
    """No fields; each line is a document."""
    BASKET_ROWS = "basket rows"
    """`id`, with the item as the text. A row that lacks either is a bad record."""
    TABLE = "table"
    """The kept columns, whose names are fixed: no flag can choose others."""


@dataclass(frozen=True)
class ReadOptions:
    """The input flags (see docs/input.md), and the settings that are the job's own.

    Attributes:
      cut_long_records: Whether a record longer than a block may come as `Piece`s.
      locations: Whether to add the fields from which `place_of` tells a record's file and line.
      shared: Whether the same flags describe training data and documents to classify. Then the
        training data's extension outweighs `input_format`, and documents may lack `label_column`.
      columns: The names of the columns of a file that has no header.
      keep_columns: They become string fields, under the names given here.
    """

    purpose: Purpose = Purpose.TEXT
    cut_long_records: bool = False
    locations: bool = False
    shared: bool = False
    input_format: str | None = None
    encoding: str = "utf-8"
    columns: tuple[str, ...] = ()
    id_column: str | None = None
    label_column: str | None = None
    text_columns: tuple[str, ...] = ()
    item_column: str | None = None
    keep_columns: tuple[str, ...] = ()
    label_separator: str | None = None
    max_bad_records: int = 0

    def __post_init__(self) -> None:
        if self.input_format not in (None, *FORMATS):
            raise InputError(
                f"--input_format must be one of {', '.join(FORMATS)}, not {self.input_format!r}."
            )
        try:
            "".encode(self.encoding)
        except (LookupError, UnicodeError):
            raise InputError(
                f"--encoding {self.encoding!r} is not known. Common ones: utf-8, cp1252, utf-16."
            ) from None
        if self.max_bad_records < 0:
            raise InputError(f"--max_bad_records cannot be negative: {self.max_bad_records}.")
        if self.label_separator == "":
            raise InputError("--label_separator cannot be empty.")
        if len(set(self.keep_columns)) < len(self.keep_columns):
            raise InputError("--keep_columns names a column twice.")
        if self.purpose is Purpose.CLASSIFYING and {"id", "labels"} & set(self.keep_columns):
            raise InputError("--keep_columns cannot name id or labels, which are always kept.")

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    @property
    def cuts_records(self) -> bool:
        baskets = self.purpose in (Purpose.BASKET_LINES, Purpose.BASKET_ROWS)
        return self.cut_long_records and not baskets

    @property
    def kept(self) -> tuple[str, ...]:
        """One set of flags serves both reads of a job, and training keeps no columns."""
        keeps = self.purpose in (Purpose.CLASSIFYING, Purpose.TEXT, Purpose.TABLE)
        return self.keep_columns if keeps else ()
