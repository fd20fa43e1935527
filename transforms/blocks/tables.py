"""What writers of text and of rows both ask of an Arrow table."""

import pyarrow as pa


def whole_dictionaries(table: pa.Table) -> dict[int, pa.Array]:
    """By column number, each dictionary that serves all of a column that has no nulls."""
    return {
        number: column.chunk(0).dictionary
        for number, column in enumerate(table.columns)
        if pa.types.is_dictionary(column.type) and column.num_chunks == 1 and not column.null_count
    }
