"""The flags that say how input files are read."""

from beam_pipelines.flags import Flag, Flags, Group
from transforms.io.reading.options import FORMATS, Purpose, ReadOptions


def input_group(
    labels: bool = False, ids: bool = False, keep: bool = False, items: bool = False
) -> Group:
    """How files are read; each argument adds a column's flags. The paths are the command's own."""
    flags = [
        Flag("input_format", "Taken from each file's extension unless given.", choices=FORMATS),
        Flag("encoding", "Such as cp1252 or utf-16.", default="utf-8", metavar="NAME"),
        Flag(
            "columns",
            "The columns of a TSV or CSV file that has no header, such as label,text. "
            "For TSV the default is id,labels,text.",
            repeated=True,
            metavar="NAMES",
        ),
        Flag(
            "text_column",
            "The column of text, if not named text. Several are joined.",
            repeated=True,
            metavar="NAME",
        ),
    ]
    if ids or items:
        flags.append(Flag("id_column", "The column of ids, if not named id.", metavar="NAME"))
    if items:
        flags.append(Flag("item_column", "The column of a basket's items.", metavar="NAME"))
    if labels:
        flags += [
            Flag("label_column", "The column of labels, if not named label(s).", metavar="NAME"),
            Flag(
                "label_separator",
                "Splits a cell into several labels. In TSV the default is a comma.",
                metavar="TEXT",
            ),
        ]
    if keep:
        flags.append(
            Flag("keep_columns", "Columns to copy to the result.", repeated=True, metavar="NAMES")
        )
    flags.append(
        Flag(
            "max_bad_records",
            "Go on despite this many bad records, and keep them under _rejected/.",
            int,
            0,
            minimum=0,
        )
    )
    return Group("Reading", tuple(flags))


def read_options(flags: Flags, purpose: Purpose, cut_long_records: bool = False) -> ReadOptions:
    return ReadOptions(
        purpose=purpose,
        cut_long_records=cut_long_records,
        # Only a context other than a window can prove too large once it is tokenized.
        locations=purpose is not Purpose.BASKET_ROWS
        and getattr(flags, "context", "window") != "window",
        shared=bool(getattr(flags, "train", None)),
        input_format=flags.input_format,
        encoding=flags.encoding,
        columns=_names(flags.columns),
        id_column=getattr(flags, "id_column", None),
        label_column=getattr(flags, "label_column", None),
        text_columns=flags.text_column,
        item_column=getattr(flags, "item_column", None),
        keep_columns=_names(getattr(flags, "keep_columns", ())),
        label_separator=getattr(flags, "label_separator", None),
        max_bad_records=flags.max_bad_records,
    )


def _names(values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for value in values for name in value.split(","))
