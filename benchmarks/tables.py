"""Records as Markdown tables. A ratio is quoted only where the two results agree."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from benchmarks.corpora import GB, MB, Corpus, size_name
from benchmarks.digests import differences
from benchmarks.harness import Record, Results
from benchmarks.jobs import Job, Row
from benchmarks.tools import title


def markdown(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    body = [[str(cell) for cell in line] for line in lines]
    table = [header, ["---"] * len(header), *body]
    return "\n".join(f"| {' | '.join(line)} |" for line in table) if body else ""


Plan = dict[int, list[Row]]
"""A suite's rows at each size, or at 0 if its inputs are fixed."""


def for_each_size(render: Callable[[Results, list[Row]], str]) -> Callable[[Results, Plan], str]:
    def render_all(results: Results, plan: Plan) -> str:
        tables = {size: render(results, rows) for size, rows in plan.items()}
        return "\n\n".join(
            f"At {size_name(size)}:\n\n{table}" if size else table
            for size, table in tables.items()
            if table
        )

    return render_all


def text_bytes(job: Job) -> int:
    sizes = [corpus.size for corpus in job.inputs(Corpus).values()]
    return sum(sizes) or sum(file.stat().st_size for file in job.files() if file.exists())


def aim(is_met: bool, text: str) -> str:
    return f"aim {text}: {'met' if is_met else '**missed**'}"


def _costs(record: Record) -> list[str]:
    wall = {"done": "{:.1f}", "stopped": "over {:.1f}", "failed": "failed"}[record["status"]]
    peak = record["peak_bytes"] / 2**30
    # The CPU time of a stopped run leaves out the children that were killed with it.
    cpu = "" if record["status"] == "stopped" else f"{record['cpu']:.1f}"
    return [wall.format(record["wall"]), cpu, f"{peak:.2f}"]


class Comparison(NamedTuple):
    """`ratio` is the peer's time over ours, or None if there is nothing to quote."""

    ratio: float | None
    text: str


def compare(results: Results, row: Row, tool: str) -> Comparison:
    ours, peer = results.done(row.run), results.get(row.peer_run(tool))
    counterpart = results.done(row.counterpart(tool))
    if not (ours and peer and counterpart) or peer["status"] == "failed":
        return Comparison(None, "not compared")
    ratio = peer["wall"] / ours["wall"]
    if peer["status"] == "stopped":
        return Comparison(None, f"over {math.floor(10 * ratio) / 10}× (stopped, so unchecked)")
    if "digest" not in peer or "digest" not in counterpart:
        return Comparison(None, "**unchecked**")
    if faults := differences(counterpart["digest"], peer["digest"], dict(row.job.flags)):
        return Comparison(None, f"**results differ** ({'; '.join(faults)})")
    sample = row.peer_run(tool).job
    if (scale := text_bytes(row.job) / text_bytes(sample)) != 1:
        ratio = peer["pipeline_seconds"] * scale / ours["wall"]
        return Comparison(ratio, f"{ratio:.0f}× per byte, from {size_name(text_bytes(sample))}")
    return Comparison(ratio, f"{ratio:.1f}×")


def _outcome(record: Record) -> str:
    digest = record.get("digest", {})
    if "correct" in digest:
        return f"accuracy {digest['correct'] / digest['rows']:.4f}"
    rows = record.get("rows", digest.get("rows"))
    return "" if rows is None else f"{rows:,} row{'s' * (rows != 1)}"


def _remarks(results: Results, row: Row, ours: Record) -> list[str]:
    remarks = [_outcome(ours)]
    if row.max_seconds:
        remarks.append(aim(ours["wall"] < row.max_seconds, f"under {row.max_seconds} s"))
    if row.max_gib:
        remarks.append(aim(ours["peak_bytes"] < row.max_gib * 2**30, f"under {row.max_gib} GiB"))
    if row.baseline and (baseline := results.done(row.baseline[0])):
        ratio, most = ours["wall"] / baseline["wall"], row.baseline[1]
        remarks.append(f"{ratio:.2f}× the baseline's {baseline['wall']:.1f} s")
        remarks += [aim(ratio <= most, f"at most {most}×")] if most else []
    return remarks


def _is_full_size(row: Row) -> bool:
    """The aims for generated text are those for 1 GB, where start-up weighs little."""
    return not row.job.inputs(Corpus) or text_bytes(row.job) >= GB


def with_peers(results: Results, rows: list[Row]) -> str:
    """A line for each run of ours, and under it one for each peer."""
    lines = []
    for row in rows:
        if not (ours := results.get(row.run)):
            continue
        remarks = _remarks(results, row, ours) if ours["status"] == "done" else []
        size = f"{text_bytes(row.job) / MB:,.0f}" if text_bytes(row.job) >= MB else ""
        lines.append([f"**{row.name}**", size, *_costs(ours), "; ".join(filter(None, remarks))])
        for tool, target in row.peers.items():
            if peer := results.get(row.peer_run(tool)):
                ratio, text = compare(results, row, tool)
                remarks = [text, _outcome(peer) if "correct" in peer.get("digest", {}) else ""]
                remarks += (
                    [aim(ratio >= target, f"{target}×")]
                    if ratio and target and _is_full_size(row)
                    else []
                )
                lines.append([title(tool), "", *_costs(peer), "; ".join(filter(None, remarks))])
    return markdown(["Job", "Text, MB", "Wall, s", "CPU, s", "Peak, GiB", "Result"], lines)


def _triples(results: Results, rows: list[Row]) -> Iterator[tuple[str, list[Record]]]:
    """Each three rows that are all on record, under the name of the last."""
    for group in zip(rows[::3], rows[1::3], rows[2::3], strict=True):
        records = [record for row in group if (record := results.done(row.run))]
        if len(records) == 3:
            yield group[2].name, records


def scaling(results: Results, rows: list[Row]) -> str:
    takes = defaultdict(list)
    for name, records in _triples(results, rows):
        takes[name].append([record["wall"] for record in records])
    lines = []
    for name, walls in takes.items():
        columns = list(zip(*walls, strict=True))
        start, one, both = map(statistics.median, columns)
        gain = (one - start) / (both - start)
        times = (f"{statistics.median(c):.1f} ({min(c):.1f} to {max(c):.1f})" for c in columns)
        lines.append([name, *times, f"{gain:.2f}×; {aim(gain >= 1.7, '1.7×')}"])
    header = ["Start-up, s", "One worker, s", "One per core, s", "Gain, start-up aside"]
    return markdown(["Job", *header], lines)


def floors(results: Results, rows: list[Row]) -> str:
    lines = []
    for name, (start, floor, job) in _triples(results, rows):
        parts = [start["wall"], floor["floor"]["tokenize"], floor["floor"]["write"]]
        times = (f"{seconds:.1f}" for seconds in (*parts, sum(parts), job["wall"]))
        lines.append([name, *times, f"{job['wall'] / sum(parts):.1f}×"])
    header = ["Start-up, s", "Read and tokenize, s", "Write, s", "Floor, s", "Job, s"]
    return markdown(["Job", *header, "Job / floor"], lines)
