"""`xdpp lsp`."""

import sys
from typing import TYPE_CHECKING

import click

from xdpp.common.lazy import Lazy

if TYPE_CHECKING:
    from xdpp.lsp import server
else:
    server = Lazy("xdpp.lsp.server")


@click.command()
@click.option("--stdio", is_flag=True, expose_value=False, help="Changes nothing; editors pass it.")
def lsp() -> None:
    """Serve an editor, by the Language Server Protocol on standard input and output.

    It gives diagnostics, completion, hover, definitions, references, renaming and formatting.

    \b
    xdpp lsp
    """
    sys.exit(server.serve())
