"""Plain-text tables."""


def format_columns(rows: list[list[str]], text_column_count: int = 1) -> str:
    """Align a table: the first `text_column_count` columns to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if index < text_column_count else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def escape_line(line: str) -> str:
    """Keep file names and labels in `line` from acting as terminal control sequences."""
    return line if line.isprintable() else repr(line)[1:-1]
