"""`xdpp diff`."""

import sys
from dataclasses import asdict

import click

from xdpp import commands
from xdpp.cli.diff_text import Markdown, Terminal, render
from xdpp.cli.output import FAILURE, FINDING, format_option, print_diagnostics, print_json, warn
from xdpp.common.diagnostics import PolicyError


@click.command()
@click.argument("old", type=click.Path())
@click.argument("new", type=click.Path(), required=False)
@click.option("--base", metavar="REV", help="Compare one policy with itself at this git revision.")
@click.option("--code", is_flag=True, help="Add the diff of the generated C and iptables rules.")
@click.option(
    "--capture",
    type=click.Path(allow_dash=True),
    help="Count the packets of this capture whose verdict changes.",
)
@format_option("markdown")
def diff(
    old: str, new: str | None, base: str | None, code: bool, capture: str | None, form: str
) -> None:
    """Say what a change of policy does to packets.

    Exits with 0 if the two are proved equivalent, 1 if they differ, and 2 for a bad policy or if
    the answer is unknown. With --base, a list that git does not keep is taken as unchanged, and the
    first line says so.

    \b
    xdpp diff old.xdpp new.xdpp
    xdpp diff --base origin/main edge.xdpp --format markdown
    """
    try:
        result = commands.diff.diff(old, new, base, code, capture)
    except PolicyError as failure:
        print_diagnostics(failure.diagnostics)
        if form == "json":
            print_json({"ok": False, "diagnostics": [d.to_json() for d in failure.diagnostics]})
        sys.exit(FAILURE)
    for warning in result.capture.warnings if result.capture else ():
        warn(warning)
    if form == "json":
        print_json(asdict(result))
    else:
        click.echo(render(result, Markdown() if form == "markdown" else Terminal()))
    sys.exit({True: 0, False: FINDING, None: FAILURE}[result.equivalent])
