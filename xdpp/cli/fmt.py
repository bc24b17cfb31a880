"""`xdpp fmt`."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from xdpp.cli.output import FINDING, format_option, print_diagnostics, print_json, say
from xdpp.common.diagnostics import Diagnostic, PolicyError, Span
from xdpp.common.errors import XdppError


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path())
@click.option("--check", is_flag=True, help="Change nothing, and fail if a file would change.")
@format_option()
def fmt(paths: tuple[str, ...], check: bool, form: str) -> None:
    """Lay policies out in the one layout, keeping their comments.

    A folder stands for the .xdpp files under it.

    \b
    xdpp fmt edge.xdpp
    xdpp fmt --check policies/
    """
    from xdpp.compiler.formatter.layout import format_policy
    from xdpp.compiler.front.source import Files, read_source

    changed: list[str] = []
    errors: list[Diagnostic] = []
    for path in list(_policies(paths)):
        try:
            formatted = format_policy(read_source(Files(), path, Span(path))).encode()
        except PolicyError as failure:
            errors += failure.diagnostics
            continue
        if formatted != Path(path).read_bytes():
            changed.append(path)
            if not check:
                _replace(path, formatted)
    print_diagnostics(errors)
    is_ok = not errors and not (check and changed)
    if form == "json":
        print_json({"ok": is_ok, "changed": changed, "diagnostics": [e.to_json() for e in errors]})
    else:
        for path in changed:
            say(f"{path}: {'would be reformatted' if check else 'reformatted'}")
    sys.exit(0 if is_ok else FINDING)


def _policies(paths: tuple[str, ...]) -> Iterator[str]:
    for path in paths:
        if os.path.isdir(path):
            yield from sorted(str(each) for each in Path(path).rglob("*.xdpp") if each.is_file())
        elif os.path.isfile(path) and os.access(path, os.R_OK):
            yield path
        else:
            raise XdppError(f"cannot read `{path}` as a file", "name policy files, or folders")


def _replace(path: str, content: bytes) -> None:
    """All at once, through any symbolic link, and with the file's mode and owner."""
    target = os.path.realpath(path)
    try:
        with open(target, "ab"), tempfile.TemporaryDirectory(dir=os.path.dirname(target)) as folder:
            draft, before = Path(folder, "draft"), os.stat(target)
            draft.write_bytes(content)
            shutil.copymode(target, draft)
            if os.geteuid() == 0:
                os.chown(draft, before.st_uid, before.st_gid)
            draft.replace(target)
    except OSError as failure:
        message = f"cannot write `{path}`: {str(failure.strerror).lower()}"
        raise XdppError(message, "it is unchanged; check the disk and the permissions") from None
