"""Makes an edit of a set, and says what came of it."""

from collections.abc import Callable, Collection, Mapping
from itertools import islice
from typing import TypeVar

from xdpp import commands
from xdpp.cli.output import note, print_json, say, warn
from xdpp.common.wording import plural
from xdpp.model.prefix import Prefix
from xdpp.runtime.datapaths.sets import Durations, DynamicSet

_Result = TypeVar("_Result")


def add(interface: str, name: str, durations: Durations) -> int:
    edit(interface, name, lambda members: members.add_for(durations))
    return len(durations)


def delete(interface: str, name: str, prefixes: Collection[Prefix]) -> int:
    first = list(islice(prefixes, commands.sets.MOST_COVERS))
    count, covers = edit(interface, name, lambda held: (held.delete(prefixes), held.covers(first)))
    note_covers(covers)
    return count


def edit(interface: str, name: str, change: Callable[[DynamicSet], _Result]) -> _Result:
    result, warnings = commands.sets.edit(interface, name, change)
    for text in warnings:
        warn(f"the change is made, but {text}")
    return result


def note_covers(covers: Mapping[Prefix, Prefix]) -> None:
    for prefix, cover in covers.items():
        note(f"{prefix} is still in the set, as part of {cover}")


def report(name: str, form: str, **counts: int) -> None:
    if form == "json":
        print_json({"set": name, **counts})
    else:
        parts = (f"{verb} {plural(count, 'entry', 'entries')}" for verb, count in counts.items())
        say(f"{name}: {', '.join(parts)}")
