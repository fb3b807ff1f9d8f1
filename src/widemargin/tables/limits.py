"""Sizes past which input is refused. Each is far above real use."""

MOST_CLASSES = 1_000
MOST_CATEGORIES = 10_000
MOST_COLUMNS = 100_000
LONGEST_LINE = 10_000_000
"""Characters."""

MOST_CELLS, MOST_BYTES = 500_000_000, 4 * 2**30
"""In a table that is held whole. Predictions are made in pieces, and have no such limit."""

LARGEST_WORKBOOK = 2**30
"""Bytes, unpacked."""

LARGEST_NUMBER = 1e100
"""Well inside the range in which a sum of squares is finite."""
