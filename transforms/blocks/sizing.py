"""How a job is cut up. Results never depend on these numbers; time and memory do."""

import math
from dataclasses import dataclass

from transforms.blocks.errors import InputError

MIB = 1 << 20
DEFAULT_BLOCK_BYTES = 32 * MIB
_SMALLEST_BLOCK_BYTES = 1 * MIB


@dataclass(frozen=True)
class Sizing:
    """Block size, partition count and the place for large payloads.

    Attributes:
      block_bytes: Text per block. A worker's memory is a small multiple of this.
      partitions: Parts that a table of terms is cut into; one must fit in a worker's memory.
      workers: How many blocks are worked on at once, as far as is known.
      scratch: A folder that all workers reach, for payloads that would be slow or too large in
        the runner's shuffle. None sends them through the shuffle. The caller removes the folder.
      fan_out: With more partitions than this, terms reach them in two hops, through relays.
    """

    block_bytes: int = DEFAULT_BLOCK_BYTES
    partitions: int = 4
    workers: int = 1
    scratch: str | None = None
    fan_out: int = 256

    def __post_init__(self) -> None:
        for name in ("block_bytes", "partitions", "workers", "fan_out"):
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be at least 1, not {getattr(self, name)}.")

    @classmethod
    def for_input(cls, text_bytes: int, workers: int = 1, scratch: str | None = None) -> "Sizing":
        """A sizing whose partitions fit in memory even if every token is a new term."""
        workers = max(1, min(workers, text_bytes // _SMALLEST_BLOCK_BYTES))
        parts = workers * max(1, math.ceil(text_bytes / (workers * DEFAULT_BLOCK_BYTES)))
        block_bytes = max(_SMALLEST_BLOCK_BYTES, math.ceil(text_bytes / parts))
        return cls(block_bytes, partitions=parts, workers=workers, scratch=scratch)
