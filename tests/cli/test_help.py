"""Every command's help has examples, and they are commands that xdpp takes."""

import re
import shlex

import click
import pytest
from click.testing import CliRunner

from xdpp.cli import cli

_EXAMPLE = re.compile(r"^ +(?:.*\| )?(?:sudo )?xdpp (.*)$", re.M)
_PARAGRAPH = re.compile(r"\n\s*\n")


def paths_under(command, path=()):
    yield path
    for name, each in getattr(command, "commands", {}).items():
        yield from paths_under(each, (*path, name))


def parse(example):
    """Returns the names of the commands in it. Nothing is run."""
    words, command, path = shlex.split(example, comments=True), cli, []
    words = words[: next((n for n, w in enumerate(words) if w in (">", "<", "|", "&&")), None)]
    while isinstance(command, click.Group):
        path.append(words.pop(0))
        command = command.commands[path[-1]]
    command.make_context(path[-1], words).close()
    return tuple(path)


@pytest.mark.parametrize("path", list(paths_under(cli)), ids=lambda path: " ".join(path) or "xdpp")
def test_help_has_an_example_that_parses(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = CliRunner().invoke(cli, [*path, "--help"], prog_name="xdpp").stdout
    listings = (each for each in _PARAGRAPH.split(text) if _EXAMPLE.match(each))
    named = [parse(example) for listing in listings for example in _EXAMPLE.findall(listing)]
    assert any(each[: len(path)] == path for each in named)
