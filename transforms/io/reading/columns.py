"""Deciding which of a file's columns hold the id, the labels and the text."""

from collections.abc import Sequence
from dataclasses import dataclass

from transforms.blocks.errors import InputError
from transforms.io.reading.options import Purpose, ReadOptions


@dataclass(frozen=True)
class Columns:
    """A file's column names, and the positions of those that the job reads."""

    names: tuple[str, ...]
    texts: tuple[int, ...]
    id: int | None = None
    label: int | None = None
    kept: tuple[int, ...] = ()

    @property
    def used(self) -> list[int]:
        return sorted(i for i in {*self.texts, self.id, self.label, *self.kept} if i is not None)


def plain_name(name: str) -> str:
    """Names that differ only in letter case and white space are the same name."""
    return " ".join(name.casefold().split())


def id_names(options: ReadOptions) -> tuple[str, ...]:
    return (options.id_column or "id",)


def label_names(options: ReadOptions) -> tuple[str, ...]:
    return (options.label_column,) if options.label_column else ("label", "labels")


def text_names(options: ReadOptions) -> tuple[str, ...]:
    if options.purpose is Purpose.BASKET_ROWS:
        return (options.item_column or "item",)
    return options.text_columns or ("text",)


def known_names(options: ReadOptions) -> set[str]:
    """The names by which a header is recognised."""
    names = (*id_names(options), *label_names(options), *text_names(options), *options.kept)
    return {*map(plain_name, names), "id", "label", "labels", "text"}


def choose_columns(names: Sequence[str], options: ReadOptions, path: str) -> Columns:
    def find(wanted: Sequence[str], flag: str) -> int | None:
        plain = set(map(plain_name, wanted))
        found = [i for i, name in enumerate(names) if plain_name(name) in plain]
        if len(found) > 1 and getattr(options, flag.replace("text_column", "text_columns")):
            found = [i for i in found if names[i].strip() in wanted] or found
        if len(found) > 1:
            raise InputError(
                f"{path} has the columns {' and '.join(repr(names[i]) for i in found)}. "
                f"Rename one, or choose one by its exact name with --{flag}."
            )
        return found[0] if found else None

    def require(wanted: Sequence[str], flag: str) -> int:
        if (found := find(wanted, flag)) is None:
            fixed = options.purpose is Purpose.TABLE
            advice = "" if fixed else f" Name the right one with --{flag}."
            raise InputError(f"{path} has no column {wanted[0]!r}; it has {listed(names)}.{advice}")
        return found

    purpose = options.purpose
    text_flag = "item_column" if purpose is Purpose.BASKET_ROWS else "text_column"
    texts = tuple(require([name], text_flag) for name in text_names(options))
    id = label = None
    if purpose in (Purpose.CLASSIFYING, Purpose.BASKET_ROWS):
        needed = bool(options.id_column) or purpose is Purpose.BASKET_ROWS
        id = (require if needed else find)(id_names(options), "id_column")
    if purpose in (Purpose.TRAINING, Purpose.CLASSIFYING):
        needed = purpose is Purpose.TRAINING or bool(options.label_column and not options.shared)
        label = (require if needed else find)(label_names(options), "label_column")
    kept = tuple(require([name], "keep_columns") for name in options.kept)
    return Columns(tuple(names), texts, id, label, kept)


def listed(names: Sequence[str]) -> str:
    shown = [repr(name if len(name) <= 40 else name[:40] + "…") for name in names[:20]]
    return ", ".join(shown) + (", …" if len(names) > 20 else "")
