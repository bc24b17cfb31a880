"""`xdpp diff`."""

import sys
from dataclasses import asdict

import click

from xdpp import commands
from xdpp.cli.diff_repository import render_all, to_json
from xdpp.cli.diff_text import Markdown, Terminal, render
from xdpp.cli.output import FAILURE, FINDING, format_option, print_diagnostics, print_json, warn
from xdpp.common.diagnostics import PolicyError
from xdpp.model.difference import DiffResult, RepositoryDiff


@click.command()
@click.argument("old", type=click.Path(), required=False)
@click.argument("new", type=click.Path(), required=False)
@click.option("--base", metavar="REV", help="Compare with this git revision.")
@click.option("--code", is_flag=True, help="Add the diff of the generated C and iptables rules.")
@click.option(
    "--capture",
    type=click.Path(allow_dash=True),
    help="Count the packets of this capture whose verdict changes.",
)
@format_option("markdown")
def diff(
    old: str | None, new: str | None, base: str | None, code: bool, capture: str | None, form: str
) -> None:
    """Say what a change of policy does to packets.

    Exits with 0 if the two are proved equivalent, 1 if they differ, and 2 for a bad policy or if
    the answer is unknown. With --base, a list that git does not keep is taken as unchanged, and the
    first line says so. With --base and no policy, it covers each policy that the change touches.

    \b
    xdpp diff old.xdpp new.xdpp
    xdpp diff --base HEAD edge.xdpp
    xdpp diff --base origin/main --format markdown
    """
    try:
        result = commands.diff.diff(old, new, base, code, capture)
    except PolicyError as failure:
        print_diagnostics(failure.diagnostics)
        if form == "json":
            print_json({"ok": False, "diagnostics": [d.to_json() for d in failure.diagnostics]})
        sys.exit(FAILURE)
    style = Markdown() if form == "markdown" else Terminal()
    if isinstance(result, RepositoryDiff):
        print_diagnostics(list(dict.fromkeys(d for e in result.policies for d in e.diagnostics)))
        _warn_of_captures([each.result for each in result.policies if each.result])
        report, text = to_json(result), render_all(result, style)
    else:
        _warn_of_captures([result])
        report, text = asdict(result), render(result, style)
    if form == "json":
        print_json(report)
    else:
        click.echo(text)
    sys.exit({True: 0, False: FINDING, None: FAILURE}[result.equivalent])


def _warn_of_captures(results: list[DiffResult]) -> None:
    for warning in dict.fromkeys(w for e in results if e.capture for w in e.capture.warnings):
        warn(warning)
