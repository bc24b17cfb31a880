"""`xdpp set`: edits a dynamic set of the running policy."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from xdpp import api
from xdpp.cli.arguments import interface_option, parse_duration, parse_items
from xdpp.cli.output import format_option, note, plural, print_diagnostics, print_json, say
from xdpp.compiler.model.prefix import Prefix
from xdpp.compiler.model.units import SECOND
from xdpp.errors import kernel_errors

if TYPE_CHECKING:
    from xdpp.runtime.sets import DynamicSet

_set_argument = click.argument("set_name", metavar="NAME")
_items_argument = click.argument("items", metavar="[ITEM]...", nargs=-1)
_from_option = click.option(
    "--from", "path", type=click.Path(), help="Read items from a list file."
)
_for_option = click.option(
    "--for", "duration", metavar="DURATION", callback=parse_duration, help="Expire after this long."
)


@click.group("set")
def set_group() -> None:
    """Edit a dynamic set of the running policy. An item is an address, a prefix or a range.

    \b
    xdpp set add offenders 198.51.100.7 2001:db8:bad::/48 --dev eth0 --for 1h
    xdpp set replace feed --from feed.txt --dev eth0
    """


@set_group.command()
@_set_argument
@_items_argument
@interface_option
@_for_option
@_from_option
@format_option()
def add(
    set_name: str,
    items: tuple[str, ...],
    name: str,
    duration: int | None,
    path: str | None,
    form: str,
) -> None:
    """Add items. One that is there already keeps the later expiry."""
    prefixes = _prefixes(items, path)
    with _live_set(name, set_name) as members:
        members.add(prefixes, duration)
    _report(set_name, "added", len(prefixes), form)


@set_group.command("del")
@_set_argument
@_items_argument
@interface_option
@_from_option
@format_option()
def delete(set_name: str, items: tuple[str, ...], name: str, path: str | None, form: str) -> None:
    """Delete exactly these entries. One that is not there is no error."""
    prefixes = _prefixes(items, path)
    with _live_set(name, set_name) as members:
        deleted, remaining = members.delete(prefixes)
    for prefix in prefixes[:20]:
        wider = (Prefix.around(prefix.family, prefix.address, n) for n in range(prefix.length))
        if cover := next((each for each in wider if each in remaining), None):
            note(f"{prefix} is still in the set, as part of {cover}")
    _report(set_name, "deleted", deleted, form)


@set_group.command()
@_set_argument
@_items_argument
@interface_option
@_for_option
@_from_option
@format_option()
def replace(
    set_name: str,
    items: tuple[str, ...],
    name: str,
    duration: int | None,
    path: str | None,
    form: str,
) -> None:
    """Make these items the whole set. Whatever stays is never missing, even for a moment."""
    prefixes = _prefixes(items, path)
    with _live_set(name, set_name) as members:
        members.replace(prefixes, duration)
    _report(set_name, "holds", len(prefixes), form)


@set_group.command()
@_set_argument
@interface_option
@format_option()
def flush(set_name: str, name: str, form: str) -> None:
    """Delete every entry, bans included."""
    with _live_set(name, set_name) as members:
        members.replace([], None)
    _report(set_name, "holds", 0, form)


@set_group.command("list")
@_set_argument
@interface_option
@format_option()
def list_entries(set_name: str, name: str, form: str) -> None:
    """Print the entries, as a list file that `--from` can read."""
    with _live_set(name, set_name) as members:
        entries = members.entries()
    if form == "json":
        rows = [
            {
                "prefix": str(entry.prefix),
                "expires_in": entry.remaining and round(entry.remaining / SECOND, 3),
                "added_by": "operator" if entry.by_operator else "policy",
            }
            for entry in entries
        ]
        print_json({"set": set_name, "size": members.size, "entries": rows})
        return
    for prefix, remaining, by_operator in entries:
        notes = [] if remaining is None else [f"expires in {-(-remaining // SECOND)}s"]
        notes += [] if by_operator else ["added by the policy"]
        say(f"{prefix!s:24}# {', '.join(notes)}" if notes else str(prefix))


@contextmanager
def _live_set(interface: str, name: str) -> Iterator[DynamicSet]:
    from xdpp.runtime.live import dynamic_set

    (found,) = api.find_interfaces(interface)
    with kernel_errors(f"reach the set `{name}`"), dynamic_set(found, name) as members:
        yield members


def _prefixes(items: tuple[str, ...], path: str | None) -> list[Prefix]:
    if not items and path is None:
        raise click.UsageError("name some items, or a list file with --from")
    prefixes = [prefix for item in parse_items(items) for prefix in item.prefixes()]
    return list(dict.fromkeys(prefixes + ([] if path is None else _read_list(path))))


def _read_list(path: str) -> list[Prefix]:
    from xdpp.cli.progress import FilesWithProgress
    from xdpp.compiler.diagnostics import Reporter, Span
    from xdpp.compiler.front.source import opened
    from xdpp.compiler.lists.reader import read_entries
    from xdpp.compiler.lists.request import ListRequest

    path, reporter = "/dev/stdin" if path == "-" else path, Reporter()
    with opened(FilesWithProgress(), path, Span(path)) as stream:
        found = read_entries(stream, ListRequest(path, Span(path), minimum=1), reporter)
    print_diagnostics(reporter.diagnostics)
    return [prefix for entry in found for prefix in entry.prefixes()]


def _report(set_name: str, verb: str, count: int, form: str) -> None:
    if form == "json":
        print_json({"set": set_name, verb: count})
    else:
        say(f"{set_name}: {verb} {plural(count, 'entry', 'entries')}")
