"""A page as one HTML file that needs no script, font or other file."""

import os
from typing import Any

import jinja2

from beam_pipelines.show import pictures
from beam_pipelines.show.page import Page, Table, cell_text, shortened
from beam_pipelines.summary import byte_size, printable
from transforms.blocks.errors import InputError
from transforms.io import folders
from transforms.io.results import Result

_SIGNATURE = b'<meta name="generator" content="beam-pipelines">'


def as_html(page: Page, result: Result) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("beam_pipelines.show", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"cell": cell_text, "shortened": shortened}
    environment.globals |= {"grid": pictures.grid, "arc_diagram": pictures.arc_diagram}
    return environment.get_template("report.html.jinja").render(
        page=page,
        sections=[(type(section).__name__, section) for section in page.sections],
        about=[_shuffles(result), _settings(result)],
        name=os.path.basename(result.folder),
        created=result.manifest.get("created", "").replace("T", " ").replace("+00:00", " UTC"),
    )


def check_target(path: str, result: Result, overwrite: bool) -> None:
    """Refuses a place where the report would destroy a file, or spoil the result's folder."""
    target = folders.absolute(path)
    if target.startswith(f"{result.folder}/"):
        raise InputError(
            f"--html {path} is inside the result's folder, where pandas and Spark would take it "
            "for data. Put it elsewhere."
        )
    try:
        if overwrite or not folders.exists(target):
            return
        with folders.open_file(target) as file:
            start = file.read(1024)
    except OSError as error:
        raise _unwritable(path, error) from error
    if start and _SIGNATURE not in start:
        raise InputError(f"{path} exists and is not a report. Pass --overwrite to replace it.")


def write_report(path: str, page: Page, result: Result) -> None:
    content = as_html(page, result).encode()
    try:
        folders.write(folders.absolute(path), content)
    except OSError as error:
        raise _unwritable(path, error) from error


def _unwritable(path: str, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror or error}.")


def _shuffles(result: Result) -> Table:
    rows = [
        (name, shuffle["records"], shuffle["bytes"], byte_size(shuffle["bytes"]))
        for name, shuffle in result.manifest.get("shuffles", {}).items()
    ]
    columns = ("shuffle", "records", "bytes", "size")
    return Table("Shuffles", columns, rows, "What entered each shuffle of the job.", bar="bytes")


def _settings(result: Result) -> Table:
    rows = [(name, cell_text(value)) for name, value in _flat(result.manifest["settings"])]
    return Table("Settings", ("setting", "value"), [row for row in rows if row[1]])


def _flat(settings: dict[str, Any]) -> list[tuple[str, Any]]:
    flat: list[tuple[str, Any]] = []
    for name, value in settings.items():
        if isinstance(value, dict):
            flat += _flat(value)
        elif not (isinstance(value, list) and any(isinstance(v, dict | list) for v in value)):
            flat.append((name, str(value) if isinstance(value, float) else value))
    return flat
