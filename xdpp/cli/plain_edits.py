"""`xdpp set add` and `xdpp set del` as scripts write them, read without click.

Importing click would take most of their time. It gets whatever is unusual or wrong, so every
message about arguments is still its own.
"""

import os

from xdpp.cli import set_edits
from xdpp.model.prefix import AddressError, Prefix, parse_range
from xdpp.model.units import parse_duration

_OPTIONS = {"add": ("--dev", "--format", "--for"), "del": ("--dev", "--format")}


def run(words: list[str]) -> bool:
    """Takes the words after `set`. False if it has left them to click, and done nothing."""
    if "_XDPP_COMPLETE" in os.environ or not words or words[0] not in _OPTIONS:
        return False
    arguments, options = _split(words[1:], _OPTIONS[words[0]])
    form, duration = options.get("--format", "text"), parse_duration(options.get("--for", ""))
    is_sound = form in ("text", "json") and (duration or "--for" not in options)
    if not (is_sound and "--dev" in options and (prefixes := _prefixes(arguments[1:]))):
        return False
    interface, name, durations = options["--dev"], arguments[0], dict.fromkeys(prefixes, duration)
    if words[0] == "add":
        set_edits.report(name, form, added=set_edits.add(interface, name, durations))
    else:
        set_edits.report(name, form, deleted=set_edits.delete(interface, name, durations))
    return True


def _split(words: list[str], known: tuple[str, ...]) -> tuple[list[str], dict[str, str]]:
    """Into arguments and options. Both are empty if an option is unknown or lacks its value."""
    arguments, options, rest = [], {}, iter(words)
    for word in rest:
        flag, is_joined, joined = word.partition("=")
        if not word.startswith("-"):
            arguments.append(word)
        elif flag in known and (value := joined if is_joined else next(rest, "")):
            options[flag] = value
        else:
            return [], {}
    return arguments, options


def _prefixes(items: list[str]) -> list[Prefix]:
    """Empty if any item needs an error or a warning."""
    try:
        ranges = list(map(parse_range, items))
    except AddressError:
        return []
    if any(was_masked for _, was_masked in ranges):
        return []
    return [prefix for each, _ in ranges for prefix in each.entries()]
