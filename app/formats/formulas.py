"""Patterns for cells that a spreadsheet would run as formulas. No numeric library is loaded."""

# Python and Polars both read these. A spreadsheet may skip invisible characters before a formula,
# and read full-width signs as ASCII. `GUARDED` undoes the apostrophe that keeps such a cell text.
FORMULA_START = r"'*(?:[\t\r]|[\s\x00-\x1f\u200b\ufeff]*[-=+@\uff0b\uff0d\uff1d\uff20])"
ESCAPED_FORMULA = rf"^'({FORMULA_START})"
