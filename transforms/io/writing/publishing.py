"""Swapping staged files into the folder, and taking a half-done swap back.

A swap first stores its plan. It then sets the earlier result aside, manifest first, and moves the
new files in, manifest last. So the folder never shows a manifest beside another run's files, and
whoever finds the plan can finish the swap or undo it.
"""

import json
import uuid
from dataclasses import asdict, dataclass

from transforms.blocks.errors import ConservationError, InputError
from transforms.io import folders
from transforms.io.manifest import (
    MANIFEST,
    REJECTED,
    Manifest,
    encode_manifest,
    file_names,
    plain,
    read_manifest,
)
from transforms.io.writing.destination import Destination
from transforms.io.writing.scratch import remove_scratch

_PLAN = "plan"
_STAGED_MANIFEST = "manifest-"


@dataclass(frozen=True)
class Plan:
    """`sources` gives each file's staged name; `replaced` are the earlier result's files."""

    manifest: Manifest
    sources: dict[str, str]
    replaced: list[str]


def publish(destination: Destination, manifest: Manifest, sources: dict[str, str]) -> Manifest:
    """Makes the staged files the folder's result. A repeat finishes what the first try began."""
    if not destination.committed():
        plan = None
        try:
            _require_claim(destination)
            plan = read_plan(destination) or _store_plan(destination, manifest, sources)
            _swap(destination, plan)
        except (OSError, InputError, ConservationError):
            if plan:
                _restore_twins_manifest(destination, plan)
            if not destination.committed():  # Otherwise a twin of this attempt got there first.
                raise
    clear(destination)
    return destination.committed() or manifest


def read_plan(destination: Destination) -> Plan | None:
    content = folders.read(destination.staged(_PLAN))
    return Plan(**json.loads(content)) if content else None


def clear(destination: Destination) -> None:
    """Removes all that a run left, except a result that it committed."""
    plan = read_plan(destination)
    # From here on an attempt that is still running cannot publish anything.
    folders.delete([destination.claim])
    if plan and not destination.committed():
        staged = folders.sizes(destination.staging)
        doomed = [name for name in staged if name.startswith(_STAGED_MANIFEST)]
        doomed += [name for name in plan.sources.values() if name in staged]
        folders.delete([destination.staged(name) for name in doomed])
        if not destination.committed():
            _undo(destination, plan)
    remove_scratch(destination)
    if plan:
        folders.delete([destination.staged(_PLAN)])
    folders.delete_tree(destination.staging)
    folders.delete_if_empty(destination.published(REJECTED))


def _require_claim(destination: Destination) -> None:
    if not folders.exists(destination.claim):
        raise destination.lost()


def _store_plan(destination: Destination, manifest: Manifest, sources: dict[str, str]) -> Plan:
    staged = folders.sizes(destination.staging)
    for file in manifest["files"] + manifest["rejected_files"]:
        if staged.get(sources[file["name"]]) != file["bytes"]:
            path = destination.staged(sources[file["name"]])
            raise ConservationError(f"The output file {path} is missing or of the wrong size.")
    earlier = read_manifest(destination.folder)
    if earlier and earlier["run_id"] != destination.replaces:
        raise destination.lost()
    replaced = [MANIFEST, *file_names(earlier)] if earlier else []
    present = folders.sizes(destination.folder, subfolders=REJECTED)
    for name in (sources.keys() & present.keys()).difference(replaced):
        raise InputError(f"{destination.published(name)} appeared while the job ran. Move it away.")
    plan = Plan(manifest, sources, [name for name in replaced if name in present])
    draft = destination.staged(uuid.uuid4().hex)
    folders.write(draft, json.dumps(plain(asdict(plan))).encode())
    folders.move([(draft, destination.staged(_PLAN))])
    return plan


def _swap(destination: Destination, plan: Plan) -> None:
    # Written before anything is moved, so that a full disk stops the swap before it begins.
    manifest = destination.staged(_STAGED_MANIFEST + uuid.uuid4().hex)
    folders.write(manifest, encode_manifest(plan.manifest))
    staged = folders.sizes(destination.staging)
    _require_claim(destination)
    for names in (plan.replaced[:1], plan.replaced[1:]):
        folders.keep_aside(
            [
                (destination.published(name), destination.staged(_aside(name)))
                for name in names
                if _aside(name) not in staged
            ]
        )
        # A name that both results use is written over instead, so a twin's file is never deleted.
        folders.delete([destination.published(name) for name in names if name not in plan.sources])
    folders.move(
        [
            (destination.staged(source), destination.published(name))
            for name, source in plan.sources.items()
            if source in staged
        ]
    )
    present = folders.sizes(destination.folder, subfolders=REJECTED)
    _require_claim(destination)
    for file in plan.manifest["files"] + plan.manifest["rejected_files"]:
        if present.get(file["name"]) != file["bytes"]:
            raise ConservationError(f"{destination.published(file['name'])} was not published.")
    folders.move([(manifest, destination.published(MANIFEST))])


def _restore_twins_manifest(destination: Destination, plan: Plan) -> None:
    """An attempt that stalled while its twin committed may have removed the new manifest."""
    present = folders.sizes(destination.folder, subfolders=REJECTED)
    claimed = any(name.endswith(".claim") for name in present)
    if MANIFEST not in present and not claimed and plan.sources.keys() <= present.keys():
        folders.write(destination.published(MANIFEST), encode_manifest(plan.manifest))


def _undo(destination: Destination, plan: Plan) -> None:
    present = folders.sizes(destination.folder, subfolders=REJECTED)
    # A name that both results use is the earlier one's file, or is about to be written over by it.
    added = [name for name in plan.sources if name in present and name not in plan.replaced]
    folders.delete([destination.published(name) for name in added])
    staged = folders.sizes(destination.staging)
    for names in (plan.replaced[1:], plan.replaced[:1]):
        folders.move(
            [
                (destination.staged(_aside(name)), destination.published(name))
                for name in names
                if _aside(name) in staged
            ]
        )


def _aside(name: str) -> str:
    return f"{name.replace('/', '-')}.replaced"
