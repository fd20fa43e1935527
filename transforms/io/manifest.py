"""`_manifest.json`, the mark of a complete result. docs/formats.md describes its fields."""

import hashlib
import json
import math
import re
from typing import Any, TypeAlias

from transforms.blocks.errors import InputError
from transforms.io import folders

MANIFEST = "_manifest.json"
FORMAT = "beam-pipelines"
FORMAT_VERSION = 1
REJECTED = "_rejected"
TABLE_FORMATS = ("parquet", "jsonl", "tsv")

Manifest: TypeAlias = dict[str, Any]

# `--overwrite` deletes what a manifest names, so a name can never lead out of the folder.
_FILE_NAME = re.compile(rf"({REJECTED}/)?\w[\w.-]*")
_REQUIRED = {"run_id": str, "kind": str, "settings": dict, "files": list, "totals": dict}


def read_manifest(folder: str) -> Manifest | None:
    """The folder's manifest, or None if it has none. An unusable one is an InputError."""
    path = folders.join(folder, MANIFEST)
    try:
        content = folders.read(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    return None if content is None else parse_manifest(content, path)


def parse_manifest(content: bytes, path: str) -> Manifest:
    try:
        manifest = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: it is not valid JSON ({error}).") from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"{path} was not written by {FORMAT}.")
    version = manifest.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to version "
            f"{FORMAT_VERSION}. Upgrade {FORMAT} to open it."
        )
    for name, kind in {"format_version": int, **_REQUIRED}.items():
        if not isinstance(manifest.get(name), kind):
            raise InputError(f"{path} is damaged: `{name}` is missing or of the wrong type.")
    rejected = manifest.setdefault("rejected_files", [])
    if not isinstance(rejected, list) or not all(map(_is_file, manifest["files"] + rejected)):
        raise InputError(f"{path} is damaged: its list of files is malformed.")
    return manifest


def encode_manifest(manifest: Manifest) -> bytes:
    # Through JSON first, so that the checksum is of just what a reader will see.
    manifest = json.loads(json.dumps(plain(manifest)))
    manifest["checksum"] = _checksum(manifest)
    text = json.dumps(manifest, indent=1, ensure_ascii=False, allow_nan=False)
    # A file name that is not UTF-8 holds lone surrogates, which this spells as JSON does.
    return text.encode(errors="backslashreplace") + b"\n"


def is_intact(manifest: Manifest) -> bool:
    """Whether a stored manifest still has the values that it was written with."""
    return manifest.get("checksum") == _checksum(manifest)


def file_names(manifest: Manifest) -> list[str]:
    """Every file of the result besides the manifest, relative to its folder."""
    return [file["name"] for file in manifest["files"] + manifest["rejected_files"]]


def fingerprint(*values: Any) -> str:
    """A digest of JSON values, such as a job's kind, settings and input files."""
    return hashlib.sha256(json.dumps(plain(values), sort_keys=True).encode()).hexdigest()


def plain(value: Any) -> Any:
    """The value in JSON's own types. NaN and infinities, which JSON lacks, become null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _checksum(manifest: Manifest) -> str:
    return fingerprint({name: value for name, value in manifest.items() if name != "checksum"})


def _is_file(entry: Any) -> bool:
    return (
        isinstance(entry, dict)
        and isinstance(entry.get("name"), str)
        and bool(_FILE_NAME.fullmatch(entry["name"]))
        and all(isinstance(entry.get(name), int) for name in ("rows", "bytes"))
    )
