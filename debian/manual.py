"""Writes a man page for each command, from its help, into the package that has the command.

Usage: manual.py VERSION RUNTIME_ROOT COMPILER_ROOT
"""

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path

import click
from click_man.man import ManPage

from xdpp.cli.group import RUNTIME_COMMANDS, cli

_EXITS = "0 is success, 1 is a finding, and 2 is a wrong call or a failure to run."
_WHOLE_SENTENCE = 200


def contexts(context: click.Context) -> Iterator[click.Context]:
    yield context
    for name, command in getattr(context.command, "commands", {}).items():
        yield from contexts(command.context_class(command, context, name))


def is_in_runtime(context: click.Context) -> bool:
    return set(context.command_path.split()[1:2]) <= RUNTIME_COMMANDS


def page_name(context: click.Context) -> str:
    return context.command_path.replace(" ", "-")


def page(context: click.Context, version: str) -> str:
    """click-man would cut summaries short, and run the examples together."""
    command, made = context.command, ManPage(context.command_path)
    paragraphs = inspect.cleandoc(command.help or "").split("\n\n")
    records = filter(None, (each.get_help_record(context) for each in command.get_params(context)))
    made.version, made.short_help = f"xdpp {version}", _summary(context)
    made.synopsis = " ".join(command.collect_usage_pieces(context))
    made.description = "\n\n".join(_escaped(each) for each in paragraphs if each[0] != "\b")
    made.options = [(flags, _escaped(text) or "\\&") for flags, text in records]
    children = [each for each in contexts(context) if each.parent is context]
    examples = "\n".join(each.lstrip("\b\n") for each in paragraphs if each[0] == "\b")
    sections = {
        "COMMANDS": "\n".join(map(_entry, children)),
        "EXAMPLES": examples and f".EX\n{_escaped(examples)}\n.EE",
        "EXIT STATUS": _EXITS,
        "SEE ALSO": context.parent and f".BR {_escaped(page_name(context.parent))} (1)",
    }
    return str(made) + "".join(f".SH {name}\n{text}\n" for name, text in sections.items() if text)


def _entry(context: click.Context) -> str:
    remark = "" if is_in_runtime(context) else " It needs the package \\fBxdpp\\fP."
    return f".TP\n.BR {_escaped(page_name(context))} (1)\n{_summary(context)}{remark}"


def _summary(context: click.Context) -> str:
    return _escaped(context.command.get_short_help_str(_WHOLE_SENTENCE))


def _escaped(text: str) -> str:
    lines = text.replace("\\", "\\e").replace("-", "\\-").splitlines()
    return "\n".join("\\&" * line.startswith((".", "'")) + line for line in lines)


def main(version: str, runtime: str, compiler: str) -> None:
    for context in contexts(click.Context(cli, info_name="xdpp", **cli.context_settings)):
        folder = Path(runtime if is_in_runtime(context) else compiler, "usr/share/man/man1")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{page_name(context)}.1").write_text(page(context, version))


if __name__ == "__main__":
    main(*sys.argv[1:])
