"""The one table of every feature at every size."""

from benchmarks.corpora import BYTES_PER_TOKEN, Corpus, size_name
from benchmarks.harness import Results
from benchmarks.jobs import Row
from benchmarks.tables import Plan, compare, markdown
from benchmarks.tools import title

LEAST_SHARE = 0.2


def render(results: Results, plan: Plan) -> str:
    sizes, lines, default = sorted(plan), [], 0.0
    for rows in zip(*(plan[size] for size in sizes), strict=True):
        if not any(results.get(row.run) for row in rows):
            continue
        rate = _token_rate(results, rows[-1])
        default = rate if rows[-1].name.endswith(": default") else default
        peers = dict.fromkeys(title(tool) for row in rows if (tool := _fastest(results, row)))
        line = [rows[0].name, ", ".join(peers)]
        for row in rows:
            line += _cells(results, row, None if row in (rows[0], rows[-1]) else rows[0])
        share = f"{rate / default:.2f}" if rate and default else ""
        lines.append([*line, f"**{share}**" if share and rate < LEAST_SHARE * default else share])
    columns = [column for size in sizes for column in (f"{size_name(size)}: s", "GiB", "Peer")]
    return markdown(["Feature", "Fastest peer", *columns, "Tokens/s"], lines)


def _cells(results: Results, row: Row, start_up: Row | None) -> list[str]:
    if not (ours := results.done(row.run)):
        return ["failed" if results.get(row.run) else "", "", ""]
    ratio = ""
    if tool := _fastest(results, row):
        ratio = compare(results, row, tool).text.replace(" (stopped, so unchecked)", "")
        if start_up and (net := _ratio_less_start_up(results, row, start_up, tool)):
            ratio += f" ({net:.1f}×)"
    return [f"{ours['wall']:.1f}", f"{ours['peak_bytes'] / 2**30:.1f}", ratio]


def _fastest(results: Results, row: Row) -> str | None:
    """A peer that was stopped counts as slower than any that finished."""
    ranks = {
        tool: (peer["status"] == "stopped", peer["wall"])
        for tool in row.peers
        if (peer := results.get(row.peer_run(tool))) and peer["status"] != "failed"
    }
    return min(ranks, key=ranks.__getitem__, default=None)


def _ratio_less_start_up(results: Results, row: Row, start_up: Row, tool: str) -> float | None:
    ours, peer, our_start = map(results.done, (row.run, row.peer_run(tool), start_up.run))
    if not (ours and peer and our_start and compare(results, row, tool).ratio):
        return None
    peer_start = results.done(start_up.peer_run(tool)) or {"wall": 0}
    work = ours["wall"] - our_start["wall"]
    return (peer["wall"] - peer_start["wall"]) / work if work > 0 else None


def _token_rate(results: Results, row: Row) -> float:
    record = results.done(row.run)
    tokens = sum(c.size / BYTES_PER_TOKEN[c.style] for c in row.job.inputs(Corpus).values())
    return tokens / record["wall"] if record else 0
