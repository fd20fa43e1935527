import bz2
import gzip
import lzma

import pyarrow as pa
import pytest

_COMPRESS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lambda data: lzma.compress(data, preset=0),
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a file, compressed as its name says, and returns the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        path.write_bytes(_COMPRESS.get(path.suffix, bytes)(data))
        return str(path)

    return write
