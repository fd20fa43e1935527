"""What 1 TB would take, scaled up from the bytes and CPU time of a measured run."""

import math

from benchmarks.corpora import GB
from benchmarks.harness import Results
from benchmarks.jobs import Row
from benchmarks.tables import markdown, text_bytes
from transforms.blocks.sizing import Sizing

TERABYTE = 1_000 * GB
CLUSTERS = (100, 1_000)
# Assumed: each handle is one ranged read from an object store.
SECONDS_PER_HANDLE = 0.02
BY_TERM = ("counts", "term counts", "requests", "answers", "stripes")


def handles(stage: str, sizing: Sizing) -> int:
    """At most: one from each block or, in a shuffle by term, one to each receiver in two hops."""
    blocks = sizing.partitions
    return blocks * (2 * math.ceil(math.sqrt(blocks)) if stage in BY_TERM else 1)


def render(results: Results, rows: list[Row]) -> str:
    stages, totals = [], []
    for row in rows:
        if not (record := results.done(row.run)):
            continue
        size = text_bytes(row.job)
        scale = TERABYTE / size
        sizing = Sizing.for_input(TERABYTE, max(CLUSTERS))
        shuffled = all_handles = 0
        for name, stage in record["shuffles"].items():
            count = handles(name, sizing)
            shuffled += stage["bytes"] * scale * (2 if name in BY_TERM else 1)
            all_handles += count
            measured = f"{stage['records']:,}", f"{stage['bytes'] / size:.3f}"
            stages.append([f"{row.name}: {name}", *measured, f"{count:,}"])
        hours = record["cpu"] * scale / 3600
        waiting = all_handles * SECONDS_PER_HANDLE / 3600
        minutes = (f"{60 * (hours + waiting) / workers:.0f}" for workers in CLUSTERS)
        volume = f"{shuffled / TERABYTE:.1f}"
        totals.append(
            [row.name, volume, f"{all_handles:,}", f"{hours:.0f}", f"{waiting:.0f}", *minutes]
        )
    by_stage = ["Shuffle", "Handles, measured", "Bytes per byte of text", "Handles at 1 TB (est.)"]
    overall = [
        "1 TB, estimated",
        "Shuffled through scratch, TB",
        "Handles",
        "Worker-hours computing",
        "Worker-hours waiting",
        *(f"Minutes on {workers:,}" for workers in CLUSTERS),
    ]
    return f"{markdown(by_stage, stages)}\n\n{markdown(overall, totals)}".strip()
