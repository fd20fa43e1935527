"""Pairs against stripes, after Lin and Dyer: window 2, on growing fractions of a corpus."""

from pathlib import Path

from benchmarks.corpora import MB, Corpus
from benchmarks.harness import Record, Results
from benchmarks.jobs import OURS, Job, Row
from benchmarks.tables import markdown, text_bytes

PICTURE = "pairs-and-stripes.svg"
FRACTIONS = (0.25, 0.5, 1)
TEXTBOOK_SHARE = 0.01
AGGREGATIONS = {"none": "no aggregation", "combiner": "combiner", "local": "LocalAggregate"}
METHODS = ("pairs", "stripes")


def rows(size: int) -> list[Row]:
    """Textbook pipelines get a hundredth of the corpus; ours get both that and all of it."""

    def jobs(whole: float) -> list[Job]:
        corpora = (Corpus(int(whole * fraction), "txt") for fraction in FRACTIONS)
        return [Job("cooccur", {"input": c, "window": 2, "measures": "none"}) for c in corpora]

    small = jobs(size * TEXTBOOK_SHARE)
    textbook = [
        Row(f"textbook {method}, {name}", job, f"textbook-{method}-{aggregation}")
        for method in METHODS
        for aggregation, name in AGGREGATIONS.items()
        for job in small
    ]
    return textbook + [
        Row(f"our {method}", job.but(method=method))
        for method in METHODS
        for job in small + jobs(size)
    ]


def _shuffled(record: Record, unit: str) -> int:
    return sum(stage[unit] for stage in record["shuffles"].values())


def _series(results: Results, rows: list[Row]) -> dict[str, dict[int, Record]]:
    series: dict[str, dict[int, Record]] = {}
    for row in rows:
        if record := results.done(row.run):
            series.setdefault(row.name, {})[text_bytes(row.job)] = record
    return series


def render(results: Results, rows: list[Row]) -> str:
    largest = {max(text_bytes(r.job) for r in rows if (r.tool == OURS) == o) for o in (True, False)}
    lines = [
        [
            name,
            f"{size / MB:g}",
            f"{record['wall']:.1f}",
            f"{_shuffled(record, 'records'):,}",
            f"{_shuffled(record, 'bytes') / MB:,.1f}",
            f"{record['rows']:,}",
        ]
        for name, records in _series(results, rows).items()
        for size, record in records.items()
        if size in largest
    ]
    header = ["Method", "Text, MB", "Wall, s", "Records shuffled", "MB shuffled", "Cells written"]
    table = markdown(header, lines)
    return table and f"{table}\n\n![Time, records and bytes against corpus size]({PICTURE})"


def plot(results: Results, rows: list[Row], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    panels = {
        "Seconds, whole process": lambda record: record["wall"],
        "Records shuffled": lambda record: _shuffled(record, "records"),
        "Bytes shuffled": lambda record: _shuffled(record, "bytes"),
    }
    styles = dict(zip(AGGREGATIONS.values(), ("^:", "s--", "v-."), strict=True))
    whole = max(text_bytes(row.job) for row in rows)
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    for axes, (title, value) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        for name, records in _series(results, rows).items():
            axes.loglog(
                [size / whole for size in records],
                [value(record) for record in records.values()],
                styles.get(name.partition(", ")[2], "o-"),
                color="#c2410c" if "pairs" in name else "#1d4ed8",
                linewidth=2.2 if name.startswith("our") else 1,
                markersize=4,
                label=name,
            )
        axes.set(title=title, xlabel=f"Fraction of the {whole / MB:g} MB corpus")
        axes.grid(alpha=0.25)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    with rc_context({"svg.hashsalt": PICTURE}):  # The same records then give the same file.
        figure.savefig(path, metadata={"Date": None})
