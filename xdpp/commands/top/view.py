"""Fits the sections to a terminal of any size."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.text import Text

from xdpp.commands.top.cells import IN_ASCII
from xdpp.commands.top.sampling import Sample
from xdpp.commands.top.sections import SECTIONS, Cell, Row, Section, headlines
from xdpp.common.wording import printable

_GAP = "  "
_OVERHEAD = 2  # a blank line, and the headings
_RULES_FIRST = 3  # rows for the first section, for each one that another gets
_NARROWEST = 8


@dataclass(frozen=True)
class View:
    """A rich renderable, of at most `height` lines or else the terminal's."""

    sample: Sample
    height: int | None = None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        height, width = self.height or console.height, options.max_width
        lines = [Text(_GAP).join(map(_text, row)) for row in headlines(self.sample)]
        makers = SECTIONS if self.sample.status else ()
        sections = [section for make in makers if (section := make(self.sample))]
        for section, room in zip(sections, _share(sections, height - len(lines)), strict=False):
            lines += [Text(), *_lines(section, room, width)]
        for line in lines[:height]:
            if options.ascii_only:
                line.plain = line.plain.translate(IN_ASCII)
            line.rstrip()
            line.truncate(width, overflow="crop")
            yield line


def _share(sections: list[Section], height: int) -> list[int]:
    """The rows for as many sections as can have one. An empty section is its heading alone."""
    rooms: list[int] = []
    for section in sections:
        room = min(section.count, 1 if rooms else max(min(height - _OVERHEAD, _RULES_FIRST), 1))
        if rooms and _OVERHEAD + room > height:
            break
        rooms.append(room)
        height -= _OVERHEAD + room
    turns = [0] * (_RULES_FIRST - 1) + list(range(len(rooms))) if rooms else []
    while height > 0 and any(rooms[n] < sections[n].count for n in turns):
        for n in turns:
            if height > 0 and rooms[n] < sections[n].count:
                rooms[n], height = rooms[n] + 1, height - 1
    return rooms


def _lines(section: Section, room: int, width: int) -> Iterator[Text]:
    title, rows = section.columns[0].heading, section.rows(room)
    if not rows:
        yield Text.assemble((title, "bold"), _GAP, _text((section.if_empty, "dim")))
        return
    if len(rows) < section.count:
        title += f" ({len(rows):,} of {section.count:,})"
    headings: Row = [(each, "bold") for each in (title, *(c.heading for c in section.columns[1:]))]
    shown = [n for n, column in enumerate(section.columns) if column.least_width <= width]
    grid = [[_text(row[n]) for n in shown] for row in (headings, *rows)]
    widths = [max(cell_len(cell.plain) for cell in column) for column in zip(*grid, strict=True)]
    excess = sum(widths) + len(_GAP) * (len(widths) - 1) - width
    histories = [place for place, n in enumerate(shown) if section.columns[n].is_history]
    for place in (*histories, 0):  # numbers are never cut
        lost = max(min(excess, widths[place] - _NARROWEST), 0)
        widths[place], excess = widths[place] - lost, excess - lost
    for cells in grid:
        for n, cell, size in zip(shown, cells, widths, strict=True):
            if section.columns[n].is_history:
                cell.plain = cell.plain.rstrip() if cells is grid[0] else cell.plain[-size:]
            elif cell_len(cell.plain) > size:  # or an address cut short would look like another
                cell.truncate(size - 1, overflow="crop")
                cell.append("~")
            cell.align("right" if section.columns[n].is_number else "left", size)
        yield Text(_GAP).join(cells)


def _text(cell: Cell) -> Text:
    text, style = (cell, "") if isinstance(cell, str) else cell
    return Text(printable(text), style)
