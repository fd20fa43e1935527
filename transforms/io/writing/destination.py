"""Where one run writes, and the names of its working files."""

import re
from dataclasses import dataclass

from transforms.blocks.errors import InputError
from transforms.io import folders
from transforms.io.manifest import Manifest, read_manifest

WORKING_NAME = re.compile(r"_run-([0-9a-f]{32})(\.claim$|/|$)")


@dataclass(frozen=True)
class Destination:
    """An output folder, as claimed by one run. Small, and safe to send to workers.

    Attributes:
      fingerprint: Of the job's inputs and settings; goes into the manifest.
      scratch: The run's folder for large payloads, removed once the manifest is written.
      replaces: The run id of the earlier result that this run may replace.
      created: The local folders made for this run, innermost first.
    """

    folder: str
    run_id: str
    fingerprint: str | None = None
    scratch: str | None = None
    replaces: str | None = None
    created: tuple[str, ...] = ()

    @property
    def claim(self) -> str:
        """A run may publish only while this file exists."""
        return f"{self.staging}.claim"

    @property
    def staging(self) -> str:
        return folders.join(self.folder, f"_run-{self.run_id}")

    def staged(self, name: str) -> str:
        return folders.join(self.staging, name)

    def published(self, name: str) -> str:
        return folders.join(self.folder, name)

    def committed(self) -> Manifest | None:
        """The manifest, once this run has written it."""
        try:
            manifest = read_manifest(self.folder)
        except InputError:
            return None
        return manifest if manifest and manifest["run_id"] == self.run_id else None

    def lost(self) -> InputError:
        return InputError(
            f"This job no longer holds {self.folder}: another job took the folder over, or it was "
            "cleared. On a cluster, it must be a folder that every worker reaches."
        )
