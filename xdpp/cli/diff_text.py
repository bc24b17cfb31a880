"""Lays a diff out for a terminal or for a pull request."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from xdpp.cli.diff_sizes import format_size
from xdpp.cli.diff_styles import Markdown as Markdown, Style, Terminal as Terminal
from xdpp.common.wording import first_names, plural
from xdpp.model.difference import (
    CaptureReport,
    Cause,
    Change,
    DiffResult,
    Edit,
    Kind,
    Loss,
    Quote,
    Reason,
    SetChange,
    Side,
)
from xdpp.model.policy import DEFAULT

_HEADINGS = {
    Kind.PASSED: ("Newly passed", "green"),
    Kind.DROPPED: ("Newly dropped", "red"),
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
_EDITS = {Edit.MADE_STATIC: "made static", Edit.UNDECIDED: "edited, and perhaps weakened"}
_MOST_SHOWN = 12  # of each kind
_MOST_LOSSES = 50  # in full; the rest get a line each
_MOST_NAMES = 5
_LONGEST_QUOTE = 400


def render(result: DiffResult, style: Style) -> str:
    sections = [[_summary(result, style)]]
    if result.losses:
        lines = list(_losses(result.losses, style))
        sections.append([style.heading("Safeguards lost", "red"), *lines])
    for kind, changes in groupby(result.changes, key=lambda change: change.kind):
        sections.append([style.heading(*_HEADINGS[kind]), *_changes(list(changes), style)])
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


def lost_safeguards(losses: Sequence[Loss]) -> str:
    """As in "2 assertions removed, 1 test weakened"."""
    counts = Counter((_subject(each), _EDITS.get(each.edit, each.edit)) for each in losses)
    return ", ".join(f"{plural(count, noun)} {edit}" for (noun, edit), count in counts.items())


def _summary(result: DiffResult, style: Style) -> str:
    text, colour = _answer(result, style)
    if result.losses:
        text, colour = f"{text}; {lost_safeguards(result.losses)}", "yellow"
    if result.renamed_from:
        text += f"; renamed from {style.quote(result.renamed_from)}"
    return style.heading(text, colour)


def _answer(result: DiffResult, style: Style) -> tuple[str, str | None]:
    names = first_names([style.quote(each.path) for each in result.stand_ins], _MOST_NAMES)
    doubt = f"the old contents of {names} cannot be known"
    also = f"; {doubt}" * bool(names)
    if result.equivalent and names:
        return f"no difference in what git holds, but {doubt}", "yellow"
    if result.equivalent:
        return "equivalent: every packet is treated as before", "green"
    if result.equivalent is None:
        if any(each.reason is Reason.UNFETCHED for each in result.stand_ins):
            return f"unknown: {doubt}", "yellow"
        text = "unknown: the analysis found neither a difference nor a proof within its budget"
        return text + also, "yellow"
    least = "" if result.complete else "at least "
    return f"different: {least}{plural(len(result.changes), 'change')}{also}", None


def _losses(losses: Sequence[Loss], style: Style) -> Iterator[str]:
    for number, loss in enumerate(losses):
        is_set = loss.subject == "dynamic-set"
        name = style.quote(loss.name if is_set else f'"{_shortened(loss.name)}"')
        fate = ", so its live entries are lost" * is_set
        yield style.item(f"{_subject(loss)} {name} was {_EDITS.get(loss.edit, loss.edit)}{fate}")
        if number < _MOST_LOSSES:
            yield from _loss(loss, style)


def _loss(loss: Loss, style: Style) -> Iterator[str]:
    yield style.detail("old", _line(loss.old, style))
    if loss.new and not (loss.expectations and loss.new.text == loss.old.text):
        yield style.detail("new", _line(loss.new, style))
    for each in loss.expectations[:_MOST_NAMES]:
        yield style.detail("lost", _line(each.old, style))
        if each.new:
            state = ", after other steps" * (each.new.text == each.old.text)
            yield style.detail("now", _line(each.new, style) + state)
    if hidden := len(loss.expectations[_MOST_NAMES:]):
        yield style.detail("lost", f"{hidden:,} more; `--format json` lists them")
    if loss.traffic:
        yield style.detail("lost", style.quote(_shortened(loss.traffic)))
        yield style.detail("size", format_size(loss.size))
        yield from _example(loss, style)


def _subject(loss: Loss) -> str:
    return loss.subject.replace("-", " ")


def _changes(changes: list[Change], style: Style) -> Iterator[str]:
    """One cause may not crowd the others out."""
    groups: list[list[Change]] = []
    for change in changes:
        if not (groups and change.cause and change.cause == groups[-1][0].cause):
            groups.append([])
        groups[-1].append(change)
    room = _MOST_SHOWN if len(changes) <= _MOST_SHOWN else max(_MOST_SHOWN // len(groups), 1)
    for first, *others in groups[:_MOST_SHOWN]:
        if others and first.cause:
            yield style.item(f"{len(others) + 1} changes, because {_cause(first.cause, style)}")
            lines = [e for change in [first, *others][:room] for e in _change(change, None, style)]
            yield from (f"  {line}" for line in (*lines, *_more(len(others[room - 1 :]), style)))
        else:
            yield from _change(first, first.cause, style)
    yield from _more(sum(map(len, groups[_MOST_SHOWN:])), style)


def _more(hidden: int, style: Style) -> list[str]:
    return [style.item(f"and {hidden} more; `--format json` lists them")] * bool(hidden)


def _cause(cause: Cause, style: Style) -> str:
    words = [cause.subject.replace("-", " "), *filter(None, [cause.name])]
    is_default = words == ["rule", DEFAULT]
    return f"{style.quote(DEFAULT if is_default else ' '.join(words))} was {cause.edit}"


def _change(change: Change, cause: Cause | None, style: Style) -> Iterator[str]:
    yield style.item(style.quote(_shortened(change.traffic)))
    if change.unless:
        names = ", ".join(map(style.quote, change.unless[:_MOST_NAMES]))
        others = " and others" * (len(change.unless) > _MOST_NAMES)
        yield style.detail("unless", f"decided first by {names}{others}")
    if size := format_size(change.size):
        yield style.detail("size", size)
    if cause:
        yield style.detail("cause", _cause(cause, style))
    for label, side in (("old", change.old), ("new", change.new)):
        yield style.detail(label, _line(side, style))
    yield from _example(change, style)


def _example(of: Change | Loss, style: Style) -> Iterator[str]:
    if of.example:
        yield style.detail("example", style.quote(of.example))
    if of.when:
        yield style.detail("when", " and ".join(of.when))


def _line(side: Side | Quote, style: Style) -> str:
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
