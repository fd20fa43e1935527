"""The flags of `show`, and which view they ask for."""

import importlib
import sys
from collections.abc import Sequence

from beam_pipelines.engines.storage import skip_credentials_for_emulator
from beam_pipelines.flags import Flag, Flags, Group, did_you_mean, parse
from beam_pipelines.launch import logs, process
from beam_pipelines.launch.failures import report
from beam_pipelines.show.page import View
from beam_pipelines.usage import help_text, wants_help
from transforms.blocks.errors import InputError

PURPOSE = "Look at any result or model, local or on gs://. Runs no pipeline."
EXAMPLES = (
    "predictions",
    "predictions --html report.html",
    'model --explain "the lid broke"',
    "matrix --term king --rank_by pmi",
)
GROUPS = (
    Group(
        "What to show",
        (
            Flag("term", "One term: its neighbors, its count, or a model's numbers.", metavar="W"),
            Flag(
                "explain",
                "A model's label for this text, and the terms that decided it.",
                keep_empty=True,
            ),
            Flag("rank_by", "Order neighbors by `count` or a stored measure.", metavar="MEASURE"),
            Flag("top_k", "The length of each list. Default: 10; in a report, 20.", int, minimum=1),
        ),
    ),
    Group(
        "Other forms",
        (
            Flag("html", "Write a report, as one self-contained page.", metavar="FILE"),
            Flag("overwrite", "Let --html replace a file that is not an earlier report.", bool),
            Flag(
                "as",
                "Print all of a Naive Bayes model as text that --counts reads.",
                choices=("counts", "word_statistics"),
            ),
        ),
    ),
)

# For each kind of result: the module that describes it, and the flags that mean something for it.
_KINDS = {
    "predictions": ("predictions", ()),
    "model": ("model", ("term", "explain", "as")),
    "cooccurrence": ("cooccurrence", ("term", "rank_by")),
    "word_counts": ("word_counts", ("term",)),
}
_ROWS, _REPORT_ROWS = 10, 20


def run(arguments: Sequence[str]) -> int:
    """Returns the exit status."""
    if wants_help(arguments):
        print(help_text("show", PURPOSE, EXAMPLES, GROUPS))
        return 0
    with logs.capturing(verbose=False):
        try:
            _show(*parse_arguments(arguments))
            sys.stdout.flush()  # The output is the result, so a full disk is a failure.
        except BrokenPipeError:  # As in `show ... | head`.
            return 0
        except (Exception, KeyboardInterrupt) as error:
            return report(error)
    return 0


def parse_arguments(arguments: Sequence[str]) -> tuple[str, Flags]:
    flags = parse(GROUPS, arguments)
    for argument in flags.rest:
        if argument.startswith("--"):
            name = argument[2:].partition("=")[0]
            hint = did_you_mean(name, flags.declared, "--") or " See --help."
            raise InputError(f"Unknown flag --{name}.{hint}")
    if not flags.rest:
        raise InputError("Name a result's folder: python -m beam_pipelines.show DIR")
    if flags.rest[1:]:
        raise InputError(
            f"Unexpected argument {flags.rest[1]!r}: name one folder, and quote text with spaces."
        )
    for rivals in (("as", "term", "explain"), ("as", "html"), ("as", "top_k")):
        if len(given := flags.given_among(*rivals)) > 1:
            raise InputError(f"Give either --{given[0]} or --{given[1]}, not both.")
    return flags.rest[0], flags


def _show(folder: str, flags: Flags) -> None:
    from transforms.io.results import open_result

    skip_credentials_for_emulator()
    result = open_result(folder, *_KINDS)
    module_name, usable = _KINDS[result.kind]
    for name in flags.given_among("term", "explain", "rank_by", "as"):
        if name not in usable:
            kinds = " or ".join(kind for kind, (_, names) in _KINDS.items() if name in names)
            raise InputError(f"--{name} is for {kinds}, and {folder} holds {result.kind}.")
    module = importlib.import_module(f"{__package__}.{module_name}")
    process.imports_done()
    if flags.given("as"):
        sys.stdout.flush()
        sys.stdout.buffer.writelines(module.exported(result, getattr(flags, "as")))
        return
    rows = flags.top_k or (_REPORT_ROWS if flags.html else _ROWS)
    view = View(rows, flags.term, flags.explain, flags.rank_by, full=flags.given("html"))
    if flags.html:
        from beam_pipelines.show.report import check_target, write_report

        check_target(flags.html, result, flags.overwrite)
        write_report(flags.html, module.describe(result, view), result)
        print(f"Wrote {flags.html}")
    else:
        from beam_pipelines.show.terminal import as_text

        print(as_text(module.describe(result, view)))
