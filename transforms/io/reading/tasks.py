"""Sharing a read out among the workers."""

import math
import pickle
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import apache_beam as beam

from transforms.blocks import ledger, progress
from transforms.blocks.sizing import Sizing
from transforms.blocks.steps import Deal, drop_key, flat_map
from transforms.io.reading import chunks, streams
from transforms.io.reading.chunks import Chunk, Source
from transforms.io.reading.files import InputFile, estimated_text_bytes
from transforms.io.reading.layout import format_of
from transforms.io.reading.options import ReadOptions

# Beyond these, the work is left to the workers: it may mean a request to a server for each.
_FILES_SETTLED_AT_LAUNCH = 16
_RANGES_FOR_ONE_WORKER = 4096
# What it costs to open and parse one more file, in bytes of text.
_FILE_COST = 4096


class SmallFiles(NamedTuple):
    """Files that follow each other from index `first`, and that one worker reads whole."""

    first: int
    files: tuple[InputFile, ...]


class BigFile(NamedTuple):
    """A file that is split; `source` is None while its layout is not settled."""

    number: int
    file: InputFile
    source: Source | None
    parts: int
    part: int = 0


@dataclass(frozen=True)
class Reading:
    """What every step of one read knows. `name` starts the names of its ledger accounts."""

    name: str
    options: ReadOptions
    sizing: Sizing
    several_files: bool

    def account(self, what: str) -> str:
        return f"{self.name} {what}"


def plan(
    files: Sequence[InputFile], options: ReadOptions, sizing: Sizing
) -> list[SmallFiles | BigFile]:
    """Also settles the first files' layouts, so that most mistakes show before a job starts."""
    for file in files:
        format_of(file, options)
    settled = {i: Source.of(i, f, options) for i, f in enumerate(files[:_FILES_SETTLED_AT_LAUNCH])}
    total = estimated_text_bytes(files)
    blocks = math.ceil(total / sizing.block_bytes)
    if blocks > 1:
        blocks = math.ceil(blocks / sizing.workers) * sizing.workers
    share = max(1.0, total / max(blocks, 1))
    tasks: list[SmallFiles | BigFile] = []
    group: list[InputFile] = []
    held = 0.0
    for index, file in enumerate(files):
        parts = max(
            round(file.text_bytes / share), math.ceil(file.text_bytes / sizing.block_bytes / 1.25)
        )
        if group and (
            parts > 1
            or held + file.text_bytes / 2 > share
            or len(group) * _FILE_COST > max(share, 1 << 24)
        ):
            tasks.append(SmallFiles(index - len(group), tuple(group)))
            # The next group makes up for this one's excess, so that no sliver is left at the end.
            group, held = [], max(-share / 4, min(share / 4, held - share))
        if parts > 1:
            tasks.append(BigFile(index, file, settled.get(index), parts))
        else:
            group.append(file)
            held += file.text_bytes
    if group:
        tasks.append(SmallFiles(len(files) - len(group), tuple(group)))
    return tasks


def deal_tasks(
    begin: Any, tasks: Sequence[SmallFiles | BigFile], reading: Reading
) -> ledger.Audited:
    """A PCollection of what `chunks_of` takes, spread over the workers."""
    listed = (
        begin
        | "Start" >> beam.Impulse()
        | "List files"
        >> flat_map(Listing(tasks, reading), keyed=True).with_outputs(ledger.LEDGER, main="tasks")
    )
    keyed, entries = listed.tasks, [listed[ledger.LEDGER]]
    big = [task for task in tasks if isinstance(task, BigFile)]
    if big:
        if _is_slow_to_split(big, reading.options):
            parts = keyed | "Deal files" >> Deal()
        else:
            parts = keyed | "Take files" >> flat_map(drop_key)
        split = parts | "Split" >> flat_map(split_task, reading, keyed=True).with_outputs(
            ledger.LEDGER, main="tasks"
        )
        keyed = split.tasks
        entries.append(split[ledger.LEDGER])
    if big or len(tasks) > 1:
        return ledger.Audited(keyed | "Deal chunks" >> Deal(), tuple(entries))
    return ledger.Audited(keyed | "Take chunks" >> flat_map(drop_key), tuple(entries))


def _is_slow_to_split(big: Sequence[BigFile], options: ReadOptions) -> bool:
    streamed = sum(not (t.source and chunks.has_free_ranges(t.source, options)) for t in big)
    remote = any(task.file.is_remote for task in big)
    return streamed > 1 or remote or sum(task.parts for task in big) > _RANGES_FOR_ONE_WORKER


class Listing:
    def __init__(self, tasks: Sequence[SmallFiles | BigFile], reading: Reading) -> None:
        # Beam pickles and compresses a step several times over, which is slow for many objects.
        self._tasks, self.reading = zlib.compress(pickle.dumps(tasks), 1), reading

    def __call__(self, _: bytes) -> Iterator[Any]:
        size = 0
        for task in pickle.loads(zlib.decompress(self._tasks)):
            if isinstance(task, SmallFiles):
                size += sum(file.size for file in task.files)
                yield (task.first, 0), task
                continue
            size += task.file.size
            options = self.reading.options
            if task.source:
                ranged = chunks.has_free_ranges(task.source, options)
            else:
                ranged = streams.is_seekable(task.file, options)
            for part in range(task.parts if ranged else 1):
                yield (task.number, part), task._replace(part=part)
        yield ledger.sent(self.reading.account("bytes"), size)


def split_task(task: SmallFiles | BigFile, reading: Reading) -> Iterator[Any]:
    if isinstance(task, SmallFiles):
        yield (task.first, 0), task
        return
    options = reading.options
    source = task.source or Source.of(task.number, task.file, options)
    count = 0
    for chunk in chunks.split(source, task.part, task.parts, options, reading.sizing):
        progress.checkpoint()
        count += 1
        yield chunk.key, chunk
    yield ledger.sent(reading.account("chunks"), count)
    if task.part == 0:
        # Byte ranges are accounted for where they are read; a stream has now been read to its end.
        in_place = chunks.is_read_in_place(source, options)
        yield ledger.received(
            reading.account("bytes"), source.layout.start if in_place else task.file.size
        )


def chunks_of(task: SmallFiles | Chunk, reading: Reading, entries: list[Any]) -> Iterator[Chunk]:
    """A task's chunks with their payloads, in order. Adds what it has read to `entries`."""
    options, size = reading.options, reading.sizing.block_bytes
    read = 0
    if isinstance(task, Chunk):
        for chunk in chunks.load(task, size):
            progress.advance(chunk.payload.nbytes)
            yield chunk
        read = task.length if chunks.is_read_in_place(task.source, options) else 0
        entries.append(ledger.received(reading.account("chunks"), 1))
    else:
        for index, file in enumerate(task.files, task.first):
            source = Source.of(index, streams.held_if_small(file), options)
            end = source.layout.start
            for chunk in chunks.stream_chunks(source, options, size + size // 4):
                end = chunk.offset + chunk.length
                progress.advance(chunk.payload.nbytes)
                yield chunk
            read += end if chunks.is_read_in_place(source, options) else file.size
    entries.append(ledger.received(reading.account("bytes"), read))
