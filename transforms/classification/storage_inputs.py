"""Knowing by its content a file that a model has counted, so that none is counted twice."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import xxhash

from transforms.blocks.errors import InputError
from transforms.blocks.ranges import read_range
from transforms.classification.storage_format import StoredModel
from transforms.io.reading.files import InputFile

# Part of the model format. The launcher reads no more than this of a file, however large it is.
_SAMPLES = 8
_SAMPLE_BYTES = 1 << 17
_REQUESTS_AT_ONCE = 64


def identify(files: Sequence[InputFile]) -> list[dict[str, Any]]:
    """Each file's entry in the `inputs` of a model's manifest."""
    if not any(file.is_remote for file in files):
        return [_identify(file) for file in files]
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return list(pool.map(_identify, files))


def refuse_counted(model: StoredModel, files: Sequence[InputFile]) -> None:
    """Refuses a file that the model has counted, also under another name or since added to."""
    counted = {(file["bytes"], file["digest"]): file["name"] for file in model.facts["inputs"]}
    sizes = defaultdict(list)
    for (size, _), name in counted.items():
        sizes[name].append(size)
    beginnings = [replace(f, size=size) for f in files for size in sizes[f.name] if size < f.size]
    for number, file in enumerate(identify([*files, *beginnings])):
        name = counted.get((file["bytes"], file["digest"]))
        if name is not None and file["bytes"]:
            part = "" if number < len(files) else f"the first {file['bytes']:,} bytes of "
            alias = "" if name == file["name"] else f", as {name}"
            raise InputError(
                f"The model {model.result.folder} has already counted {part}{file['name']}{alias}. "
                "Adding it would count its documents twice."
            )


def _identify(file: InputFile) -> dict[str, Any]:
    if file.size <= _SAMPLES * _SAMPLE_BYTES:
        offsets, sample = [0], bytearray(file.size)
    else:
        last = file.size - _SAMPLE_BYTES
        offsets = [last * index // (_SAMPLES - 1) for index in range(_SAMPLES)]
        sample = bytearray(_SAMPLE_BYTES)
    digest = xxhash.xxh3_128()
    for offset in offsets:
        try:
            read_range(file.path, offset, memoryview(sample))
        except OSError as error:
            raise InputError(f"Cannot read {file.path}: {error.strerror or error}.") from error
        digest.update(sample)
    return {"name": file.name, "bytes": file.size, "digest": digest.hexdigest()}
