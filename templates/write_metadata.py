"""Writes each template's metadata.json from its command's flags. Run it after changing a flag."""

import json
from pathlib import Path

from beam_pipelines.command import JOB_COMMANDS, load
from beam_pipelines.metadata import template_metadata

if __name__ == "__main__":
    for name in JOB_COMMANDS:
        folder = Path(__file__).with_name(name)
        folder.mkdir(exist_ok=True)
        metadata = json.dumps(template_metadata(load(name)), indent=2)
        (folder / "metadata.json").write_text(f"{metadata}\n", encoding="utf-8")
