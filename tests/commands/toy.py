"""A command with no input files, whose workers misbehave on request."""

import time
from pathlib import Path

from beam_pipelines.command import Command, Job
from beam_pipelines.flags import Flag, Group
from beam_pipelines.shared_flags import TUNING, output_group
from beam_pipelines.summary import Summary, counted
from transforms.blocks.errors import ConservationError, InputError

DAWDLE_STEPS = 6000
FAULTS = {
    "input": InputError("a.tsv, line 3: no label."),
    "conservation": ConservationError("The runner lost data."),
    "disk": OSError(28, "No space left on device"),
    "bug": ZeroDivisionError("a bug"),
}

TOY = Group(
    "Toy",
    (
        Flag("rows", "Rows to write.", int, default=4, minimum=0),
        Flag("fault", "What the worker with the last row raises.", choices=tuple(FAULTS)),
        Flag("dawdle", "Other workers touch this file, then work for a minute."),
    ),
)


def plan(flags):
    def build(pipeline, destination, sizing):
        import apache_beam as beam
        import pyarrow as pa

        from transforms.blocks import progress
        from transforms.blocks.ledger import LEDGER
        from transforms.blocks.steps import Deal, flat_map
        from transforms.io.writing import Commit, announce, write_part

        schema = pa.schema({"row": pa.int64()})

        def write(row, rows, fault, dawdle):
            if fault and row == rows - 1:
                time.sleep(0.2 if dawdle else 0)
                raise FAULTS[fault]
            for _ in range(DAWDLE_STEPS if dawdle else 0):
                Path(dawdle).touch()
                progress.advance(1)
                time.sleep(0.01)
            table = pa.table({"row": [row]})
            return announce(write_part(destination, (row,), [table], schema, "parquet"))

        written = (
            pipeline
            | "Rows" >> beam.Create([(row, row) for row in range(flags.rows)], reshuffle=False)
            | "Deal" >> Deal()
            | "Write"
            >> flat_map(write, flags.rows, flags.fault, flags.dawdle).with_outputs(
                LEDGER, main="parts"
            )
        )
        settings = {"workers": sizing.workers}
        written.parts | Commit(destination, "toy", settings, schema, entries=[written[LEDGER]])

    return Job(flags.output, flags.rows << 20, build)


COMMAND = Command(
    "toy",
    "Writes numbers.",
    ("--output out",),
    (TOY, output_group(formats=()), TUNING),
    plan,
    lambda manifest: Summary(counted(manifest["rows"], "row"), ["All well."]),
)

if __name__ == "__main__":
    COMMAND.main()
