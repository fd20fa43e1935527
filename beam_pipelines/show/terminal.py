"""A page as plain text, in aligned columns."""

from rich.cells import cell_len

from beam_pipelines.show.page import Page, Table, TermLists, shortened
from beam_pipelines.summary import printable

_LONGEST_CELL = 100


def as_text(page: Page) -> str:
    lines = [printable(page.title)]
    lines += _aligned([[f"{name}:", value] for name, value in page.facts.items()], [False, False])
    for section in page.sections:
        if isinstance(section, Table) and section.rows:
            body = _table(section)
        elif isinstance(section, TermLists):
            lists = section.terms.items()
            rows = [[label, ", ".join(term for term, _ in terms)] for label, terms in lists]
            body = _aligned(rows, [False, False])
        else:
            continue
        lines += ["", printable(section.title), *body]
        if section.note:
            lines.append(f"  ({printable(section.note)})")
    return "\n".join(lines)


def _table(table: Table) -> list[str]:
    rows = [
        [shortened(table.text(column, value), _LONGEST_CELL) for column, value in enumerate(row)]
        for row in table.rows
    ]
    numeric = [table.is_numeric(column) for column in range(len(table.columns))]
    return _aligned([list(table.columns), *rows], numeric)


def _aligned(rows: list[list[str]], to_the_right: list[bool]) -> list[str]:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        line = ""
        for cell, width, right in zip(row, widths, to_the_right, strict=True):
            padding = " " * (width - cell_len(cell))
            line += "  " + (padding + cell if right else cell + padding)
        lines.append(line.rstrip())
    return lines
