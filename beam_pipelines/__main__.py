"""`python -m beam_pipelines` lists the commands, and `python -m beam_pipelines NAME` runs one."""

import runpy
import sys
import textwrap

from beam_pipelines.command import JOB_COMMANDS, load
from beam_pipelines.flags import did_you_mean
from beam_pipelines.launch.failures import USAGE_STATUS
from beam_pipelines.show.command import PURPOSE

COMMANDS = (*JOB_COMMANDS, "show")


def overview() -> str:
    purposes = {name: load(name).purpose for name in JOB_COMMANDS} | {"show": PURPOSE}
    lines = ["Usage: python -m beam_pipelines.COMMAND --flag value ...", "", "Commands:"]
    for name, purpose in purposes.items():
        first_sentence = purpose.split(". ")[0].rstrip(".") + "."
        lines += textwrap.wrap(f"  {name:<11}{first_sentence}", 80, subsequent_indent=" " * 13)
    lines += [
        "",
        "Try the bundled sample:  python -m beam_pipelines.classify",
        "See a command's flags:   python -m beam_pipelines.cooccur --help",
    ]
    return "\n".join(lines)


def main() -> None:
    name = sys.argv.pop(1) if sys.argv[1:] else "--help"
    if name in COMMANDS:
        runpy.run_module(f"beam_pipelines.{name}", run_name="__main__")
    elif name in ("--help", "-h", "help"):
        print(overview())
    else:
        advice = did_you_mean(name, COMMANDS) or f" The commands are {', '.join(COMMANDS)}."
        print(f"Error: Unknown command {name!r}.{advice}", file=sys.stderr)
        sys.exit(USAGE_STATUS)


if __name__ == "__main__":
    main()
