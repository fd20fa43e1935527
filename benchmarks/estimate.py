"""What 1 TB would take, scaled up from the bytes and CPU time of a measured run."""

import math

from benchmarks.corpora import GB
from benchmarks.harness import Results
from benchmarks.jobs import Row
from benchmarks.tables import markdown, text_bytes
from transforms.blocks.sizing import Sizing

TERABYTE = 1_000 * GB
CLUSTERS = (100, 1_000)


def handles(measured: int, blocks_measured: int, sizing: Sizing) -> int:
    """Elements in a shuffle at the larger size.

    A stage that sent several slices per block is taken to send one to each partition, or past the
    fan-out to make two hops of √partitions; any other stays proportional to the blocks.
    """
    blocks = sizing.partitions
    if measured < 4 * blocks_measured:
        return math.ceil(measured / blocks_measured * blocks)
    return blocks * (blocks if blocks <= sizing.fan_out else 2 * math.ceil(math.sqrt(blocks)))


def render(results: Results, rows: list[Row]) -> str:
    stages, totals = [], []
    for row in rows:
        if not (record := results.done(row.run)):
            continue
        size = text_bytes(row.job)
        scale, blocks = TERABYTE / size, Sizing.for_input(size).partitions
        sizing = Sizing.for_input(TERABYTE, max(CLUSTERS))
        shuffled = all_handles = 0
        for name, stage in record["shuffles"].items():
            count = handles(stage["records"], blocks, sizing)
            shuffled, all_handles = shuffled + stage["bytes"] * scale, all_handles + count
            measured = f"{stage['records']:,}", f"{stage['bytes'] / size:.3f}"
            stages.append([f"{row.name}: {name}", *measured, f"{count:,}"])
        hours = record["cpu"] * scale / 3600
        minutes = (f"{60 * hours / workers:.1f}" for workers in CLUSTERS)
        volumes = f"{shuffled / TERABYTE:.1f}", f"{2 * shuffled / TERABYTE:.1f}"
        totals.append([row.name, *volumes, f"{all_handles:,}", f"{hours:.0f}", *minutes])
    by_stage = ["Shuffle", "Handles, measured", "Bytes per byte of text", "Handles at 1 TB (est.)"]
    overall = [
        "1 TB, estimated",
        "Shuffled per hop, TB",
        "Scratch at most, TB",
        "Handles",
        "Worker-hours",
        *(f"Minutes on {workers:,}" for workers in CLUSTERS),
    ]
    return f"{markdown(by_stage, stages)}\n\n{markdown(overall, totals)}".strip()
