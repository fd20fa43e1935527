import errno
import io

import pyarrow as pa
import pytest

from transforms.io.writing.parquet import ParquetTuning, write_parquet


class FullDisk(io.RawIOBase):
    def writable(self):
        return True

    def write(self, chunk):
        raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("rows", [1, 1_000_000])
def test_a_full_disk_is_reported_also_if_only_the_last_flush_meets_it(rows):
    table = pa.table({"number": range(rows)})
    with pytest.raises(OSError, match="No space left") as raised:
        write_parquet(FullDisk(), [table], table.schema, ParquetTuning())
    assert raised.value.errno == errno.ENOSPC
