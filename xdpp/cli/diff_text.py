"""Lays a `DiffResult` out for a terminal or for a pull request."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Protocol

import click

from xdpp.common.wording import first_names, printable
from xdpp.model.difference import CaptureReport, Change, DiffResult, Kind, Reason, SetChange, Side

_HEADINGS = {
    Kind.DROPPED: ("Newly dropped", "red"),
    Kind.PASSED: ("Newly passed", "green"),
    Kind.FORWARDED: ("Newly forwarded", "red"),
    Kind.UNFORWARDED: ("No longer forwarded", "red"),
    Kind.TARGET: ("Sent elsewhere", "yellow"),
    Kind.ACTION: ("Same verdict, other action", "yellow"),
    Kind.METER: ("Metered differently", "yellow"),
    Kind.LOG: ("Logged differently", "yellow"),
    Kind.NOTRACK: ("Tracked differently", "yellow"),
    Kind.DYNAMIC_SET: ("Dynamic sets", "yellow"),
    Kind.REPLIES: ("Exchanges tracked", "yellow"),
}
_REASONS = {
    Reason.UNTRACKED: "ignored, or not committed at the base",
    Reason.OUTSIDE: "outside the repository",
    Reason.UNFETCHED: "its submodule lacks the old commit; run `git fetch` in it",
}
_MOST_SHOWN = 12  # of each kind
_MOST_NAMES = 5
_LONGEST_QUOTE = 400
_LONGEST_PATCH = 10_000  # in Markdown; GitHub takes comments of 65,536 characters


class Style(Protocol):
    def quote(self, text: str) -> str:
        """Whatever a user wrote goes through here."""

    def heading(self, text: str, colour: str | None) -> str: ...

    def item(self, text: str) -> str: ...

    def detail(self, label: str, text: str) -> str: ...

    def patch(self, name: str, text: str) -> str: ...


class Terminal:
    def quote(self, text: str) -> str:
        return printable(text)

    def heading(self, text: str, colour: str | None) -> str:
        return click.style(text, fg=colour, bold=True)

    def item(self, text: str) -> str:
        return f"  {text}"

    def detail(self, label: str, text: str) -> str:
        return f"    {label + ':':9}{text}"

    def patch(self, name: str, text: str) -> str:
        colours = {"+": "green", "-": "red", "@": "cyan"}
        return "\n".join(click.style(line, fg=colours.get(line[:1])) for line in _lines(text))


class Markdown:
    def quote(self, text: str) -> str:
        text = printable(text)
        fence, pad = _fence(text, 1), " " * ("`" in text)
        return f"{fence}{pad}{text}{pad}{fence}"

    def heading(self, text: str, colour: str | None) -> str:
        return f"**{text}**\n"

    def item(self, text: str) -> str:
        return f"- {text}"

    def detail(self, label: str, text: str) -> str:
        return f"  - {label}: {text}"

    def patch(self, name: str, text: str) -> str:
        shown, fence = "\n".join(_lines(text[:_LONGEST_PATCH])), _fence(text, 3)
        rest = "\n\nCut short; `xdpp diff --code` prints it all." * (len(text) > _LONGEST_PATCH)
        return f"{self.quote(name)}\n\n{fence}diff\n{shown}\n{fence}{rest}"


def render(result: DiffResult, style: Style) -> str:
    sections = [[_summary(result, style)]]
    for kind, group in groupby(result.changes, key=lambda change: change.kind):
        changes = list(group)
        lines = [line for change in changes[:_MOST_SHOWN] for line in _change(change, style)]
        if hidden := len(changes[_MOST_SHOWN:]):
            lines.append(style.item(f"and {hidden} more; `--format json` lists them"))
        sections.append([style.heading(*_HEADINGS[kind]), *lines])
    if result.sets:
        lines = [line for each in result.sets for line in _set(each, style)]
        sections.append([style.heading("Sets", None), *lines])
    if result.stand_ins:
        heading = style.heading("Not known at the base, so the current file stands in", "yellow")
        files = (f"{style.quote(each.path)}: {_REASONS[each.reason]}" for each in result.stand_ins)
        sections.append([heading, *map(style.item, files)])
    if result.capture:
        sections.append([style.heading("Capture", None), *_capture(result.capture, style)])
    if result.code is not None:
        patches = [style.patch(*each) for each in result.code.items()]
        body = "\n\n".join(patches) or style.item("no difference")
        sections.append([style.heading("Generated code", None), body])
    return "\n\n".join("\n".join(section).rstrip() for section in sections)


def _summary(result: DiffResult, style: Style) -> str:
    names = first_names([style.quote(each.path) for each in result.stand_ins], _MOST_NAMES)
    doubt = f"the old contents of {names} cannot be known"
    also = f"; {doubt}" * bool(names)
    if result.equivalent and names:
        return style.heading(f"no difference in what git holds, but {doubt}", "yellow")
    if result.equivalent:
        return style.heading("equivalent: every packet is treated as before", "green")
    if result.equivalent is None:
        if any(each.reason is Reason.UNFETCHED for each in result.stand_ins):
            return style.heading(f"unknown: {doubt}", "yellow")
        text = "unknown: the analysis found neither a difference nor a proof within its budget"
        return style.heading(text + also, "yellow")
    count = len(result.changes)
    least = "" if result.complete else "at least "
    return style.heading(f"different: {least}{count} change{'s' * (count != 1)}{also}", None)


def _change(change: Change, style: Style) -> Iterator[str]:
    yield style.item(style.quote(_shortened(change.traffic)))
    if change.unless:
        names = ", ".join(map(style.quote, change.unless[:_MOST_NAMES]))
        others = " and others" * (len(change.unless) > _MOST_NAMES)
        yield style.detail("unless", f"decided first by {names}{others}")
    for label, side in (("old", change.old), ("new", change.new)):
        yield style.detail(label, _line(side, style))
    yield style.detail("example", style.quote(change.example))
    if change.when:
        yield style.detail("when", " and ".join(change.when))


def _line(side: Side, style: Style) -> str:
    if side.text is None:
        return "no such line"
    place = style.quote(side.place) if side.place else "built in"
    return f"{style.quote(_shortened(side.text))} ({place})"


def _set(change: SetChange, style: Style) -> Iterator[str]:
    yield style.item(f"{style.quote(change.name)}: +{change.added:,} -{change.removed:,} prefixes")
    for label, count, largest in (
        ("added", change.added, change.largest_added),
        ("removed", change.removed, change.largest_removed),
    ):
        if count:
            rest = f" and {count - len(largest):,} more" * (count > len(largest))
            yield style.detail(label, ", ".join(map(style.quote, largest)) + rest)


def _capture(report: CaptureReport, style: Style) -> Iterator[str]:
    unjudged = f"; {report.truncated:,} are truncated, and not judged" * bool(report.truncated)
    yield style.item(f"{report.changed:,} of {report.frames:,} packets change verdict{unjudged}")
    for each in report.changes[:_MOST_SHOWN]:
        was = f"{each.old_verdict} by {style.quote(each.old_rule)}"
        now = f"{each.new_verdict} by {style.quote(each.new_rule)}"
        yield style.item(f"{each.packets:,} from {was} to {now}, first in frame {each.first_frame}")


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]} ..."


def _lines(text: str) -> list[str]:
    return [printable(line.expandtabs()) for line in text.removesuffix("\n").split("\n")]


def _fence(text: str, least: int) -> str:
    """More backticks than the text has in a row."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
