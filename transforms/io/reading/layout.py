"""Settling how a file is laid out, from its name, its first bytes and the flags."""

import codecs
import enum
import re
from dataclasses import dataclass, replace

from transforms.blocks.errors import InputError
from transforms.io.reading import headers, json_lines, limits
from transforms.io.reading.cells import wrong_encoding
from transforms.io.reading.columns import Columns, choose_columns, plain_name, text_names
from transforms.io.reading.files import InputFile
from transforms.io.reading.options import Purpose, ReadOptions
from transforms.io.reading.streams import open_text, pieces_of

_FORMAT_OF = {
    ".tsv": "tsv",
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an Office file. Unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Office file. Save it as CSV",
    b"PAR1\x15": "a Parquet file. Give --input_format parquet",
    b"\x1f\x8b\x08": "compressed with gzip. Give it a name that ends in .gz",
    b"%PDF-": "a PDF file. Save its text",
}
_LF, _CR = b"\n\r"
_TSV_COLUMNS = ("id", "labels", "text")
_USUAL_HEAD_BYTES = 1 << 16


class Kind(enum.Enum):
    LINES = enum.auto()
    """A record a line, with tabs between its cells if it has several, and no quoting."""
    CSV = enum.auto()
    JSON = enum.auto()
    PARQUET = enum.auto()


@dataclass(frozen=True)
class Layout:
    """`start` is the offset of the first record, which has `lines_above` it."""

    kind: Kind
    columns: Columns
    label_separator: str | None = None
    newline: int = _LF
    delimiter: str = "\t"
    header: bytes = b""
    start: int = 0
    lines_above: int = 0


def format_of(file: InputFile, options: ReadOptions) -> str:
    named = _FORMAT_OF.get(file.extension)
    if options.purpose is Purpose.BASKET_LINES:
        if (options.input_format or named or "txt") != "txt":
            raise InputError(
                f"{file.path} is a table. Name its --id_column and --item_column or, if it has "
                "one basket a line, give --input_format txt."
            )
        return "txt"
    if options.purpose is Purpose.TRAINING and options.shared and named:
        return named
    if options.purpose in (Purpose.TRAINING, Purpose.BASKET_ROWS, Purpose.TABLE):
        # Plain lines have no second column, so that format can only be meant for another input.
        return (options.input_format != "txt" and options.input_format) or named or "tsv"
    return options.input_format or named or "txt"


def settle(file: InputFile, options: ReadOptions) -> Layout:
    """Raises InputError where the layout is ambiguous or lacks what the job needs."""
    format = format_of(file, options)
    if format == "parquet":
        from transforms.io.reading import parquet

        return Layout(Kind.PARQUET, parquet.columns_of(file, options), options.label_separator)
    head = _head(file, options, limits.HEAD_BYTES if format == "jsonl" else _USUAL_HEAD_BYTES)
    try:
        return _settle_text(file, format, head, options)
    except InputError as error:
        try:
            codecs.getincrementaldecoder("utf-8")().decode(head)
        except UnicodeDecodeError:
            raise InputError(f"{error} Also, {wrong_encoding(options)}.") from None
        raise


def _settle_text(file: InputFile, format: str, head: bytes, options: ReadOptions) -> Layout:
    newline = _newline(head, format)
    lines = Layout(Kind.LINES, Columns(("text",), (0,)), options.label_separator, newline)
    filled = head.removeprefix(codecs.BOM_UTF8).strip(b" \t\r\n,;" if format == "csv" else None)
    if not filled and len(head) < _USUAL_HEAD_BYTES:
        return replace(lines, start=len(head))
    if format == "txt":
        _check_plain_lines(file, head, newline, options)
        return lines
    if format == "jsonl":
        columns = json_lines.choose_keys(head, newline, options, file.path)
        return replace(lines, kind=Kind.JSON, columns=columns)
    settle_table = _settle_tsv if format == "tsv" else _settle_csv
    return settle_table(file, head, lines, options)


def _newline(head: bytes, format: str) -> int:
    """Excel for Mac may end rows with CR alone, while line breaks within cells are LF."""
    if format == "csv" and (ending := re.search(rb"[\r\n]+", head)):
        head = ending[0]
    return _CR if _CR in head and _LF not in head else _LF


def _head(file: InputFile, options: ReadOptions, size: int) -> bytes:
    with open_text(file, options) as stream:
        head = b"".join(pieces_of(stream, size))
        if len(head) == size and head.count(_LF) < 2:
            head += b"".join(pieces_of(stream, limits.HEAD_BYTES - size))
    for mark, advice in _NOT_TEXT.items():
        if head.startswith(mark):
            raise InputError(f"{file.path} is {advice}.")
    if head[257:263] in (b"ustar\0", b"ustar "):
        raise InputError(f"{file.path} is a tar archive. Unpack it.")
    return head


def _check_plain_lines(file: InputFile, head: bytes, newline: int, options: ReadOptions) -> None:
    names_columns = options.columns or options.text_columns or options.id_column
    if options.kept or (names_columns and not options.shared and not options.input_format):
        raise InputError(
            f"{file.path} is read as one document a line, so it has no columns to name. "
            "If it is a table, give --input_format."
        )
    if options.purpose is Purpose.CLASSIFYING and not options.input_format:
        lines = [line for line in head.split(bytes([newline])) if line.strip()]
        if len(head) >= _USUAL_HEAD_BYTES:
            lines = lines[:-1] or lines
        if lines and all(b"\t" in line for line in lines):
            raise InputError(
                f"The lines of {file.path} all hold tabs. Give --input_format tsv if they are "
                "id, labels and text, or --input_format txt if each is one document."
            )


def _settle_tsv(file: InputFile, head: bytes, lines: Layout, options: ReadOptions) -> Layout:
    header = headers.find_header(head, lines.newline, "\t", options, optional=True)
    if header:
        header = _confirmed(header, file, head, lines.newline, options)
    if header is None and not options.columns and b"\t" not in head:
        header = headers.find_header(head, lines.newline, ",;", options, optional=True)
    if header:
        return _with_header(file, head, header, lines, options)
    flagged = options.text_columns or options.purpose is Purpose.BASKET_ROWS
    if options.shared and options.purpose is Purpose.CLASSIFYING and not options.columns:
        options = replace(options, label_column=None)
    try:
        columns = choose_columns(options.columns or _TSV_COLUMNS, options, file.path)
    except InputError:
        if options.columns or not flagged:
            raise
        raise _no_header(file, head, lines.newline, "\t", options) from None
    if not options.columns:
        _check_first_record(file, head, lines.newline)
    return replace(lines, columns=columns, label_separator=options.label_separator or ",")


def _check_first_record(file: InputFile, head: bytes, newline: int) -> None:
    """A header whose text column has some other name must not pass for a record."""
    row = next(headers.top_rows(head, newline, "\t"), None)
    if row is None or len(row.cells) < 2:
        return
    names = [plain_name(cell) for cell in row.cells if len(cell) < headers.LONGEST_NAME]
    named = plain_name(row.cells[0]) == "id" or "label" in names or "labels" in names
    if named and not headers.starts_with_id(row, head, newline):
        raise _header_or_record(file)


def _header_or_record(file: InputFile) -> InputError:
    return InputError(
        f"The first line of {file.path} may be a header or a record. If it is a header, name its "
        "column of text with --text_column; if it is a record, give --columns id,labels,text."
    )


def _confirmed(
    header: headers.Row, file: InputFile, head: bytes, newline: int, options: ReadOptions
) -> headers.Row | None:
    """Where there need be no header, a record's label or text may be a word such as `text`."""
    cells, doubtful = header.cells, headers.names_one_column(header, options)
    if options.columns:
        return None if doubtful and len(options.columns) > 1 else header
    if options.text_columns or options.item_column or len(cells) < len(_TSV_COLUMNS):
        return header
    may_be_record = doubtful or len(cells) == len(_TSV_COLUMNS)
    if may_be_record and headers.starts_with_id(header, head, newline):
        return None
    if doubtful and plain_name(cells[0]) != "text":
        raise _header_or_record(file)
    return header


def _settle_csv(file: InputFile, head: bytes, lines: Layout, options: ReadOptions) -> Layout:
    optional = bool(options.columns)
    header = headers.find_header(head, lines.newline, headers.DELIMITERS, options, optional)
    if header and optional:
        header = _confirmed(header, file, head, lines.newline, options)
    if header:
        return _with_header(file, head, header, lines, options)
    if not options.columns:
        raise _no_header(file, head, lines.newline, headers.DELIMITERS, options)
    delimiter = headers.delimiter_for(head, lines.newline, len(options.columns))
    columns = choose_columns(options.columns, options, file.path)
    return replace(lines, kind=Kind.CSV, columns=columns, delimiter=delimiter)


def _no_header(
    file: InputFile, head: bytes, newline: int, delimiters: str, options: ReadOptions
) -> InputError:
    flag = "--item_column" if options.purpose is Purpose.BASKET_ROWS else "--text_column"
    row = headers.first_row(head, newline, delimiters)
    return headers.no_header(file.path, row, text_names(options)[0], flag)


def _with_header(
    file: InputFile, head: bytes, header: headers.Row, lines: Layout, options: ReadOptions
) -> Layout:
    in_tsv = format_of(file, options) == "tsv"
    return replace(
        lines,
        kind=Kind.CSV,
        columns=choose_columns(header.cells, options, file.path),
        label_separator=options.label_separator or ("," if in_tsv else None),
        delimiter=header.delimiter,
        header=head[header.start : header.end].rstrip(b"\r\n"),
        start=header.end,
        lines_above=head.count(lines.newline, 0, header.end),
    )
