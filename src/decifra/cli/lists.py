"""Titled lists that are truncated unless `--all` is given."""

MAX_LIST_ROWS = 40


def format_list(title: str, rows: list[str], max_rows: int | None) -> str:
    """Return `title` above the first `max_rows` of `rows`, or an empty string if there are none."""
    if not rows:
        return ""
    lines = [f"{title} ({len(rows):,})", *rows[:max_rows]]
    if max_rows is not None and len(rows) > max_rows:
        lines.append(f"and {len(rows) - max_rows:,} more; --all lists them")
    return "\n  ".join(lines)
