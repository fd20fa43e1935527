"""A job command: its flags, a function that plans the job, and one that sums up the result.

Nothing here imports Beam, and a command's module must not either until `plan` is called.
"""

import importlib
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn

from beam_pipelines.flags import Flags, Group, parse
from beam_pipelines.launch import lean_imports, logs, process
from beam_pipelines.launch.failures import report
from beam_pipelines.shared_flags import RUNNER
from beam_pipelines.summary import Summary
from beam_pipelines.usage import help_text, wants_help
from transforms.blocks.errors import InputError

if TYPE_CHECKING:
    import apache_beam as beam

    from transforms.blocks.sizing import Sizing
    from transforms.io.writing import Destination

JOB_COMMANDS = ("classify", "train", "cooccur", "wordcount")

# In a JSON list a slash may be escaped.
_URL = re.compile(r":\\?/")


@dataclass(frozen=True)
class Job:
    """What a command has planned, before anything is written.

    Attributes:
      output: The result's folder.
      input_bytes: About how much text there is once decompressed; it sizes the job.
      build: Adds the steps to the pipeline, ending with the commit to the destination.
      settings: Whatever decides the result, beyond the flags themselves, as JSON data.
      inputs: JSON data that changes when an input does, for --skip_if_complete.
      reads: The files and models that the job reads, which its output must not replace.
    """

    output: str
    input_bytes: int
    build: Callable[["beam.Pipeline", "Destination", "Sizing"], object]
    settings: Mapping[str, Any] = field(default_factory=dict)
    inputs: Sequence[Any] = ()
    reads: Sequence[str] = ()


@dataclass(frozen=True)
class Command:
    """`python -m beam_pipelines.<name>`.

    Attributes:
      examples: Arguments to show at the top of --help.
      plan: Checks the flags and the inputs, raising InputError, and writes nothing.
      summarize: From the committed manifest to what is printed.
    """

    name: str
    purpose: str
    examples: tuple[str, ...]
    groups: tuple[Group, ...]
    plan: Callable[[Flags], Job]
    summarize: Callable[[dict[str, Any]], Summary]

    def parse(self, arguments: Sequence[str]) -> Flags:
        return parse((*self.groups, RUNNER), arguments)

    def run(self, arguments: Sequence[str], owns_process: bool = False) -> int:
        """Runs the command in this process, and returns its exit status."""
        if wants_help(arguments):
            print(help_text(self.name, self.purpose, self.examples, (*self.groups, RUNNER)))
            return 0
        try:
            flags = self.parse(arguments)
        except InputError as error:
            return report(error)
        with logs.capturing(getattr(flags, "verbose", False)):
            try:
                if owns_process and flags.is_local and not _URL.search(" ".join(arguments)):
                    lean_imports.import_beam_for_local_files()
                from beam_pipelines.launch.launcher import launch

                launch(self, flags)
            except (Exception, KeyboardInterrupt) as error:
                return report(error)
        return 0

    def main(self) -> NoReturn:
        """Runs the command as the whole of this process."""
        process.prepare()
        process.leave(self.run(sys.argv[1:], owns_process=True))


def load(name: str) -> Command:
    return importlib.import_module(f"beam_pipelines.{name}").COMMAND
