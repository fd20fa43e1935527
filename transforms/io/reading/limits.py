"""The limits of reading. docs/limits.md states those that a user can meet."""

from transforms.blocks.sizing import MIB

MAX_RECORD_BYTES = 128 * MIB
"""The longest record that is held whole, and the longest stretch without white space."""

WHOLE_LINE_BYTES = 1 * MIB
"""However small the blocks, a line up to this long is checked as a whole before it is cut."""

HEAD_BYTES = 1 * MIB
"""How far into a file its header, or the keys of its JSON objects, are looked for."""

JSON_HEAD_LINES = 1000

MAX_JSON_DEPTH = 500
"""Levels of lists and objects within a record. Python's parser gives up at about twice this."""

FEW_RECORDS = 50
"""Python parses this many in less time than Arrow takes to start a reader and its thread."""

MAX_TITLE_ROWS = 50

MAX_REJECTED_BYTES = 1 * MIB
"""How much of a bad record is kept."""

SMALL_FILE_BYTES = 1 << 20
"""A file up to this size is read in one go, and parsed together with its like."""

COUNTED_BYTES = 16 << 30
"""Further into a file, a fault is placed by its byte: counting the lines would take too long."""
