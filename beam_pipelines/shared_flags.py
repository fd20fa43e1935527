"""The groups of flags that several commands have, and the settings that they stand for."""

from dataclasses import replace
from typing import TYPE_CHECKING

from beam_pipelines.flags import Flag, Flags, Group
from transforms.blocks.errors import InputError
from transforms.text.tokenizer import BUILT_IN, MAX_NGRAMS, Tokenizer

if TYPE_CHECKING:
    from transforms.blocks.sizing import Sizing

RUNNER = Group(
    "Runner",
    (
        Flag(
            "runner",
            "DirectRunner (this machine's cores), FlinkRunner, SparkRunner, DataflowRunner or "
            "PrismRunner. Every other Beam option is passed on to it.",
            default="DirectRunner",
            metavar="NAME",
        ),
    ),
)

TUNING = Group(
    "Tuning (never changes the result)",
    (
        Flag(
            "block_bytes",
            "Text per unit of work; a worker needs a small multiple of it in memory. Chosen from "
            "the input's size unless given.",
            int,
            minimum=1,
        ),
        Flag(
            "partitions",
            "Parts that the table of terms is cut into; one must fit in a worker's memory. Chosen "
            "from the input's size unless given.",
            int,
            minimum=1,
        ),
        Flag(
            "scratch_location",
            "A folder that all workers reach, for data between steps. The job removes its files.",
            metavar="DIR",
        ),
        Flag("verbose", "Show Beam's and the engine's own logs.", bool),
    ),
)


def output_group(
    formats: tuple[str, ...] = ("parquet", "jsonl", "tsv"), required: bool = True
) -> Group:
    """Where the result goes. The first of `formats` is the default; none omits that flag."""
    output = Flag(
        "output", "The result's folder, local or gs://.", metavar="DIR", required=required
    )
    format_ = (
        [Flag("output_format", "The part files' format.", default=formats[0], choices=formats)]
        if formats
        else []
    )
    return Group(
        "Output",
        (
            output,
            *format_,
            Flag("overwrite", "Replace an earlier result, once the new one is written.", bool),
            Flag(
                "skip_if_complete",
                "Succeed at once if the folder holds the result of the same inputs and settings.",
                bool,
            ),
        ),
    )


def token_group(ngrams: bool = True) -> Group:
    flags = (
        Flag(
            "tokenizer",
            "unicode takes runs of letters and digits, and character bigrams in scripts without "
            "spaces; whitespace splits on white space; alnum then keeps only A-Z, a-z, 0-9 and _.",
            default=BUILT_IN[0],
            choices=BUILT_IN,
        ),
        Flag("token_pattern", "Every match of this Python regex is a token.", metavar="RE"),
        Flag("lowercase", "Lower-case the text first.", bool, default=True),
        Flag("ngrams", "Terms are runs of 1 to N tokens.", int, 1, minimum=1, maximum=MAX_NGRAMS),
        Flag("stop_words", "A UTF-8 file of words to drop, one a line.", metavar="FILE"),
    )
    return Group("Tokens", tuple(flag for flag in flags if ngrams or flag.name != "ngrams"))


def tokenizer_from(flags: Flags) -> Tokenizer:
    if flags.given("tokenizer") and flags.given("token_pattern"):
        raise InputError("Give either --tokenizer or --token_pattern, not both.")
    return Tokenizer(
        flags.tokenizer,
        flags.token_pattern,
        flags.lowercase,
        getattr(flags, "ngrams", 1),
        _read_words(flags.stop_words) if flags.stop_words else (),
    )


def check_tokenizer(flags: Flags, stored: Tokenizer) -> None:
    """Refuses a given flag that contradicts the tokenizer that a model was made with."""
    asked, recorded = tokenizer_from(flags).to_settings(), stored.to_settings()
    for name in flags.given_among(*recorded):
        if name == "tokenizer" and stored.pattern is not None:
            made_with = f"--token_pattern {stored.pattern!r}"
        elif asked[name] == recorded[name]:
            continue
        elif name == "stop_words":
            made_with = "other stop words" if recorded[name] else "no stop words"
        elif recorded[name] is None:
            made_with = f"--tokenizer {recorded['tokenizer']}"
        elif name == "lowercase":
            made_with = f"--lowercase={str(recorded[name]).lower()}"
        else:
            made_with = f"--{name} {recorded[name]}"
        raise InputError(
            f"--{name} contradicts the model, which was made with {made_with}. Leave the flag out."
        )


def sizing_from(flags: Flags, input_bytes: int, workers: int, scratch: str | None) -> "Sizing":
    from transforms.blocks.sizing import Sizing

    given = {name: getattr(flags, name) for name in flags.given_among("block_bytes", "partitions")}
    sizing = replace(Sizing.for_input(input_bytes, workers, scratch), **given)
    if "block_bytes" in given:
        blocks = -(-input_bytes // sizing.block_bytes)
        return replace(sizing, workers=max(1, min(workers, blocks)))
    return sizing


def sized_for_terms(flags: Flags, sizing: "Sizing", term_bytes: int) -> "Sizing":
    """With partitions for a table made of so much text, whatever else the job reads."""
    if flags.given("partitions"):
        return sizing
    return replace(sizing, partitions=sizing.for_input(term_bytes, sizing.workers).partitions)


def _read_words(path: str) -> list[str]:
    from apache_beam.io.filesystems import FileSystems

    try:
        with FileSystems.open(path) as file:
            data = b"".join(iter(lambda: file.read(1 << 20), b""))
        return data.decode("utf-8-sig").split()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read --stop_words {path}: {reason}.") from None
