"""`xdpp import`."""

import sys

import click

from xdpp import commands
from xdpp.cli.output import FAILURE, FINDING, format_option, print_diagnostics, print_json
from xdpp.common.diagnostics import PolicyError
from xdpp.common.files import Files

_FILE = click.Path(allow_dash=True)


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_FILE)
@click.option("--ipset", metavar="FILE", type=_FILE, help="What `ipset save` prints.")
@click.option("--chain", default="INPUT", help="The chain of the filter table; by default INPUT.")
@click.option("--dev", "names", metavar="IFACE", multiple=True, help="Settles `-i`; may repeat.")
@format_option()
def import_command(
    files: tuple[str, ...], ipset: str | None, chain: str, names: tuple[str, ...], form: str
) -> None:
    """Print a policy for what iptables-save and ip6tables-save print.

    Exits 1 if a rule could not be carried over exactly. The policy then passes more.

    \b
    xdpp import /etc/iptables/rules.v4 /etc/iptables/rules.v6 --dev eth0 > edge.xdpp
    sudo iptables-save | xdpp import - --ipset sets.txt --chain DOCKER-USER
    """
    try:
        made = commands.importing.import_files(files, ipset, chain, names, Files())
    except PolicyError as failure:  # not a finding, which would mean that there is a policy
        print_diagnostics(failure.diagnostics)
        if form == "json":
            print_json({"ok": False, "diagnostics": [e.to_json() for e in failure.diagnostics]})
        sys.exit(FAILURE)
    print_diagnostics(made.diagnostics[:-1], "import")
    print_diagnostics(made.diagnostics[-1:])
    if form == "json":
        found = [each.to_json() for each in made.diagnostics]
        print_json(
            {"ok": True, "exact": made.is_exact, "policy": made.policy, "diagnostics": found}
        )
    else:
        click.echo(made.policy.encode(), nl=False)
    sys.exit(0 if made.is_exact else FINDING)
