"""`xdpp fmt`."""

import sys

import click

from xdpp import commands
from xdpp.cli.output import FINDING, format_option, print_diagnostics, print_json, say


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
    changed, errors = commands.fmt.format_files(paths, write=not check)
    print_diagnostics(errors)
    is_ok = not errors and not (check and changed)
    if form == "json":
        print_json({"ok": is_ok, "changed": changed, "diagnostics": [e.to_json() for e in errors]})
    else:
        for path in changed:
            say(f"{path}: {'would be reformatted' if check else 'reformatted'}")
    sys.exit(0 if is_ok else FINDING)
