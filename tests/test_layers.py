"""Imports point one way: commands, features, patterns and text and io, blocks."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent
FEATURES = ("classification", "cooccurrence", "word_counts")
LAYERS = {"blocks": 0, "patterns": 1, "text": 1, "io": 1} | dict.fromkeys(FEATURES, 2)


def imported_modules(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def may_import(package, module):
    top, other, *_ = [*module.split("."), ""]
    if top != "transforms":
        return top not in ("beam_pipelines", "benchmarks", "tests")
    # Text is built on the patterns; the patterns know no text.
    return (
        other == package
        or LAYERS[other] < LAYERS[package]
        or (package, other) == ("text", "patterns")
    )


def test_imports_point_one_way():
    imports = [
        (package, file.name, module)
        for package in LAYERS
        for file in (ROOT / "transforms" / package).rglob("*.py")
        for module in imported_modules(file)
    ]
    assert len(imports) > 100
    assert [found for found in imports if not may_import(found[0], found[2])] == []
