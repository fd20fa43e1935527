"""python -m beam_pipelines.cooccur: a co-occurrence matrix with association measures."""

from dataclasses import fields
from typing import Any

from beam_pipelines.command import Command, Job
from beam_pipelines.flags import Flag, Flags, Group
from beam_pipelines.input_flags import input_group
from beam_pipelines.shared_flags import TUNING, output_group, token_group, tokenizer_from
from beam_pipelines.summary import Summary, counted
from transforms.blocks.errors import InputError
from transforms.cooccurrence import settings as choices
from transforms.cooccurrence.settings import WINDOW_ONLY, Settings
from transforms.io.reading import Purpose

_DEFAULT = Settings()
_GLOVE_DEFAULTS = {"window": 15, "weighting": "harmonic", "pruned_words": "drop"}
_TOKENS = token_group(ngrams=False)

INPUT = Group(
    "Input",
    (
        Flag(
            "input",
            "Text or baskets: a file, a folder or a glob, local or gs://.",
            repeated=True,
            required=True,
            metavar="PATH",
        ),
    ),
)

COUNTING = Group(
    "Counting",
    (
        Flag(
            "context",
            "What two terms must share to be a pair.",
            default=_DEFAULT.context,
            choices=choices.CONTEXTS,
        ),
        Flag("window", "The greatest distance within a pair.", int, _DEFAULT.window, minimum=1),
        Flag(
            "direction",
            "The side of a term on which its neighbors lie.",
            default=_DEFAULT.direction,
            choices=choices.DIRECTIONS,
        ),
        Flag(
            "weighting",
            "harmonic counts a pair as 1/distance.",
            default=_DEFAULT.weighting,
            choices=choices.WEIGHTINGS,
        ),
        Flag(
            "item_separator",
            "Between the items of a basket that is one line.",
            default=",",
            metavar="TEXT",
        ),
        Flag(
            "max_context_size",
            "A sentence, document or basket with more distinct terms is a bad record.",
            int,
            _DEFAULT.max_context_size,
            minimum=1,
        ),
        Flag(
            "method",
            "stripes is faster; pairs is for a vocabulary that no worker can hold.",
            default=_DEFAULT.method,
            choices=choices.METHODS,
        ),
        Flag("sub_stripes", "Cut each row of stripes into this many parts.", int, 1, minimum=1),
    ),
)

PRUNING = Group(
    "Pruning",
    (
        Flag("min_count", "Prune terms that occur less often.", int, 1, minimum=1),
        Flag("max_vocabulary", "Prune all but this many commonest terms.", int, minimum=1),
        Flag(
            "pruned_words",
            "keep leaves a pruned token's place in windows empty; drop closes the gap.",
            default=_DEFAULT.pruned_words,
            choices=choices.PRUNED_WORDS,
        ),
        Flag("min_pair_count", "Leave out cells with a lower count.", float, minimum=0),
        Flag("top_k", "Write only this many best neighbors of each term.", int, minimum=1),
        Flag(
            "rank_by",
            "What makes a neighbor best. Unless given, llr, or count when weighted.",
            choices=choices.RANKINGS,
        ),
    ),
)

MEASURES = Group(
    "Measures",
    (
        Flag(
            "measures",
            f"Any of {', '.join(choices.MEASURES)}, or none. Unless given, relative_frequency, or "
            "confidence,lift for baskets.",
            repeated=True,
            metavar="NAMES",
        ),
        Flag("shift", "ppmi is lowered by log2 of this.", float, 1),
        Flag("context_smoothing", "For ppmi in windows, the power of neighbors' counts.", float, 1),
    ),
)


def settings_from(flags: Flags) -> Settings:
    given = {f.name: getattr(flags, f.name) for f in fields(Settings) if flags.given(f.name)}
    if "measures" in given:
        given["measures"] = ",".join(given["measures"])
    if flags.output_format == "glove":
        if given.setdefault("measures", "none") != "none":
            raise InputError("--output_format glove holds counts alone, so it takes no --measures.")
        given = (_GLOVE_DEFAULTS if flags.context == "window" else {}) | given
    _refuse_idle_flags(flags)
    return Settings(**given)


def _refuse_idle_flags(flags: Flags) -> None:
    """A flag that would change nothing is more likely a misunderstanding than a habit."""

    def refuse(applies: bool, reason: str, *names: str) -> None:
        changed = [n for n in names if getattr(flags, n) != flags.declared[n].fallback]
        if changed and not applies:
            raise InputError(f"--{changed[0]} {reason}.")

    baskets, context = flags.context == "basket", f"--context {flags.context}"
    refuse(flags.context == "window", f"is for windows, not {context}", *WINDOW_ONLY)
    refuse(baskets, "needs --context basket", "id_column", "item_column", "item_separator")
    refuse(not flags.item_column, "is for lines, not for rows of --item_column", "item_separator")
    tokens = (*(flag.name for flag in _TOKENS.flags if flag.name != "lowercase"), "text_column")
    refuse(not baskets, "is for text; the items of baskets are taken as they are", *tokens)
    refuse(bool(flags.top_k), "needs --top_k", "rank_by")
    if baskets and flags.given("lowercase") and flags.lowercase:
        raise InputError("--lowercase is for text; the items of baskets are taken as they are.")


def plan(flags: Flags) -> Job:
    settings, tokenizer = settings_from(flags), tokenizer_from(flags)

    from beam_pipelines.documents import job_over, read_documents
    from transforms.cooccurrence.cells import schema_of
    from transforms.cooccurrence.contexts import Source
    from transforms.cooccurrence.matrix import build_matrix
    from transforms.cooccurrence.writing import WriteGlove, WriteTables
    from transforms.io import reading
    from transforms.io.writing import Commit

    purpose, recorded = Purpose.TEXT, settings.to_json() | tokenizer.to_settings()
    if settings.context == "basket":
        by_rows = flags.item_column or flags.id_column
        purpose = Purpose.BASKET_ROWS if by_rows else Purpose.BASKET_LINES
        recorded = settings.to_json() | {"item_separator": flags.item_separator}
    files = reading.find_files(flags.input)
    recorded["input_files"] = len(files)
    format_ = flags.output_format

    def build(pipeline: Any, destination: Any, sizing: Any) -> None:
        documents, long_records = read_documents(
            pipeline, "Read", files, purpose, flags, tokenizer, sizing
        )
        source = Source(
            tokenizer,
            item_separator=flags.item_separator.replace("\\t", "\t"),
            basket_rows=purpose is Purpose.BASKET_ROWS,
            has_pieces=long_records,
            max_bad_records=flags.max_bad_records,
        )
        matrix = build_matrix(documents.blocks, settings, source, sizing, format_ == "glove")
        if format_ == "glove":
            write = WriteGlove(destination, settings, sizing)
            parts, written = (matrix.cells, matrix.term_counts) | "Write" >> write
        else:
            parts, written = matrix.cells | "Write" >> WriteTables(
                destination, settings, sizing, format_
            )
        rejected = [] if documents.rejected is None else [documents.rejected]
        if matrix.rejected:
            limit = reading.LimitRejected(flags.max_bad_records)
            rejected = [(*rejected, *matrix.rejected) | "Limit bad records" >> limit]
        entries = (*documents.entries, *matrix.entries, *written)
        schema = schema_of(settings)
        parts | "Commit" >> Commit(
            destination, "cooccurrence", recorded, schema, format_, entries, rejected
        )

    return job_over(files, flags, build, recorded)


def summarize(manifest: dict[str, Any]) -> Summary:
    totals, settings = manifest["totals"], manifest["settings"]
    if settings["context"] == "basket":
        read = f"{counted(totals.get('contexts', 0), 'basket')}"
    else:
        documents = counted(totals.get("text records", 0), "document")
        read = f"{counted(totals.get('tokens', 0), 'token')} of {documents}"
    line = f"Wrote {counted(manifest['rows'], 'pair')}"
    if "terms" in totals:
        noun = "item" if settings["context"] == "basket" else "term"
        line += f" from a vocabulary of {counted(totals['terms'], noun)}"
    lines = [f"{line}."]
    if totals.get("basket lines records") and 0 < totals.get("tokens", 0) == totals.get("contexts"):
        lines.append(
            "Every basket has one item. If items are not separated by "
            f"'{settings['item_separator']}', give --item_separator."
        )
    return Summary(f"{read} in {counted(settings['input_files'], 'file')}", lines)


COMMAND = Command(
    "cooccur",
    "Count which terms occur together, and measure how strongly they are associated.",
    (
        "--input corpus.txt --output out --min_count 5 --measures pmi --top_k 50",
        "--input orders.csv --output out --context basket --id_column order_id --item_column item",
        "--input corpus.txt --output out --min_count 5 --output_format glove",
    ),
    (
        INPUT,
        output_group(("parquet", "jsonl", "tsv", "glove")),
        COUNTING,
        PRUNING,
        MEASURES,
        _TOKENS,
        input_group(items=True),
        TUNING,
    ),
    plan,
    summarize,
)

if __name__ == "__main__":
    COMMAND.main()
