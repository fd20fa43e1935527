"""`python -m benchmarks SUITE...` measures what is not yet on record, and prints the tables."""

import argparse
import os
import re
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks import estimate, feature_table, study, suites, tables
from benchmarks.corpora import GB, MB
from benchmarks.features import features
from benchmarks.harness import ROOT, Harness, Results, make_inputs, runs_of
from benchmarks.jobs import Row
from benchmarks.tables import for_each_size
from benchmarks.tools import PEERS, Tools

DOCS = ROOT / "docs" / "benchmarks.md"


class Suite(NamedTuple):
    """No `sizes` means that the inputs are fixed."""

    rows: Callable[[int], list[Row]]
    render: Callable[[Results, tables.Plan], str] = for_each_size(tables.with_peers)
    sizes: tuple[int, ...] = (GB,)


SUITES = {
    "start-up": Suite(suites.start_up, sizes=()),
    "naive-bayes": Suite(suites.naive_bayes),
    "naive-bayes-real": Suite(suites.naive_bayes_real, sizes=()),
    "cooccur": Suite(suites.cooccurrence),
    "cooccur-real": Suite(suites.cooccurrence_real, sizes=()),
    "logistic": Suite(suites.logistic),
    "logistic-real": Suite(suites.logistic_real, sizes=()),
    "memory": Suite(suites.memory),
    "show": Suite(suites.show),
    "formats": Suite(suites.formats),
    "workers": Suite(suites.workers, for_each_size(tables.scaling)),
    "floor": Suite(suites.floor, for_each_size(tables.floors)),
    "terabyte": Suite(suites.terabyte, for_each_size(estimate.render)),
    "study": Suite(study.rows, for_each_size(study.render), (100 * MB,)),
    "features": Suite(features, feature_table.render, (MB, 100 * MB, GB)),
}


def _sizes(text: str) -> list[int]:
    return [int(float(size[:-2]) * {"MB": MB, "GB": GB}[size[-2:]]) for size in text.split(",")]


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add, names = parser.add_argument, lambda text: text.split(",")
    add("suites", nargs="+", choices=[*SUITES, "all"], metavar="SUITE", help=", ".join(SUITES))
    add("--sizes", type=_sizes, help="in place of each suite's own, such as 100MB,1GB")
    add("--rows", default="", metavar="RE", help="only rows whose name matches")
    add("--peers", type=names, help=f"none, or some of {', '.join(PEERS)}")
    add("--patience", type=float, help="stop a peer after so many times our own time")
    add("--limit", type=float, default=3600, help="stop any run after so many seconds")
    add("--again", type=names, default=[], help="measure these anew, such as ours,library")
    add("--results", type=Path, default=Path("build/bench/results"), help="the folder of records")
    add("--peer_python", default=os.environ.get("PEER_PYTHON", sys.executable))
    add("--glove", type=Path, default=os.environ.get("GLOVE") or None, help="GloVe's binaries")
    add("--prepare", action="store_true", help="only generate the inputs, into $BENCH_DATA")
    add("--tables", action="store_true", help="only print what is on record")
    add("--docs", action="store_true", help="also put the tables into docs/benchmarks.md")
    arguments = parser.parse_args()
    if unknown := set(arguments.peers or ()) - {*PEERS, "none"}:
        parser.error(f"no such peer: {', '.join(sorted(unknown))}")
    return arguments


def _replace_in_docs(name: str, text: str) -> None:
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, _, rest = DOCS.read_text(encoding="utf-8").partition(start)
    DOCS.write_text(f"{before}{start}\n{text}\n{end}{rest.partition(end)[2]}", encoding="utf-8")


def main() -> int:
    arguments = _parse()
    has_real = "REFERENCE_DATA" in os.environ
    everything = [name for name in SUITES if has_real or not name.endswith("-real")]
    plan = {
        name: {
            size: SUITES[name].rows(size)
            for size in (SUITES[name].sizes and (arguments.sizes or SUITES[name].sizes)) or [0]
        }
        for name in (everything if "all" in arguments.suites else arguments.suites)
    }
    peers = [peer for peer in arguments.peers or PEERS if peer != "glove" or arguments.glove]
    chosen = [
        row.only(peers)
        for by_size in plan.values()
        for rows in by_size.values()
        for row in rows
        if re.search(arguments.rows, row.name)
    ]
    if arguments.prepare:
        make_inputs(run.job for row in chosen for run in runs_of(row))
        return 0
    results = Results(arguments.results)
    if not arguments.tables:
        python = arguments.peer_python
        python = os.path.abspath(python) if os.sep in python else python
        tools = Tools(python, arguments.glove and arguments.glove.absolute())
        harness = Harness(results, tools, arguments.again, arguments.limit, arguments.patience)
        harness.measure(chosen)

    has_faults = False
    for name, by_size in plan.items():
        text = SUITES[name].render(results, by_size)
        print(f"\n## {name}\n\n{text}")
        has_faults |= "results differ" in text or "| failed |" in text
        if arguments.docs and text:
            _replace_in_docs(name, text)
            if name == "study":
                study.plot(results, by_size[max(by_size)], DOCS.with_name(study.PICTURE))
    return int(has_faults)


if __name__ == "__main__":
    # Exiting by exception lets the harness end the process that it is measuring.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    sys.exit(main())
