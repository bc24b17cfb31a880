"""Works out which delimiter a list uses."""

from collections import Counter
from collections.abc import Sequence

from xdpp.lists.dialects import DELIMITERS, SPACES, Dialect, Row
from xdpp.lists.findings import Refusal
from xdpp.lists.items import resembles_item, try_item
from xdpp.lists.lines import Line, is_comment_or_blank


def sniff(sample: Sequence[Line]) -> Dialect:
    """The dialect that puts most addresses in one column."""
    readings = []
    for delimiter in DELIMITERS:  # a tie goes to the earlier, so white space must do better
        if delimiter == SPACES or any(delimiter in text for _, text in sample):
            dialect = Dialect(delimiter, delimiter == ";" and _has_empty_first_cells(sample))
            rows = sample_rows(dialect, sample)
            if delimiter == SPACES or _is_delimiter(delimiter, rows):
                readings.append((dialect, rows))
    return max(readings, key=lambda reading: _fullest_column(reading[1]))[0]


def item_columns(row: Row) -> list[int]:
    return [column for column in range(len(row.cells)) if try_item(row.item(column))]


def _has_empty_first_cells(sample: Sequence[Line]) -> bool:
    """Tells a spreadsheet's `;192.0.2.1;note` from an entry that was commented out."""
    texts = [text for _, text in sample if any(map(resembles_item, text.split(";")))]
    if sure := [text for text in texts if not is_comment_or_blank(text)]:
        return not any(map(resembles_item, sure))
    has_header = any(";" in text and not is_comment_or_blank(text) for _, text in sample)
    return has_header or all(text.count(";") > 1 for text in texts)


def sample_rows(dialect: Dialect, sample: Sequence[Line]) -> list[Row]:
    rows: list[Row] = []
    lines = iter(sample)
    try:
        rows.extend(dialect.rows(lines, lines))
    except Refusal as refusal:  # the sample may end inside a quoted cell
        number, text, _ = refusal.place
        rows.append(Row(number, text, dialect.split(text.replace('"', ""))))
    return rows


def _is_delimiter(delimiter: str, rows: list[Row]) -> bool:
    split = [(row, item_columns(row)) for row in rows if len(row.cells) > 1]
    if not any(columns for _, columns in split):
        return False
    # `ADDRESS ; NOTE` is a comment, unless a header or an address in every note says otherwise.
    are_notes = delimiter == ";" and all(
        columns[:1] == [0] and len(row.cells) == 2 and row.text.partition(";")[0][-1:].isspace()
        for row, columns in split
    )
    entries = [columns for row in rows if (columns := item_columns(row))] if are_notes else []
    return all(columns == [0, 1] for columns in entries)


def _fullest_column(rows: list[Row]) -> int:
    return max(Counter(column for row in rows for column in item_columns(row)).values(), default=0)
