"""Reads a list for a dynamic set."""

from collections.abc import Iterable

from xdpp.common.diagnostics import Diagnostic, Reporter, Span
from xdpp.common.errors import XdppError
from xdpp.common.files import Files, opened
from xdpp.lists.reader import read_entries
from xdpp.lists.request import ListRequest
from xdpp.model.addresses import AddressSet
from xdpp.model.breadth import too_broad
from xdpp.model.prefix import Prefix


def read(path: str, files: Files) -> tuple[dict[Prefix, int | None], tuple[Diagnostic, ...]]:
    """Each entry with any expiry that is stated, and the warnings."""
    path, reporter = "/dev/stdin" if path == "-" else path, Reporter()
    with opened(files, path, Span(path)) as stream:
        found = read_entries(stream, ListRequest(path, Span(path), minimum=1), reporter)
    return found, reporter.diagnostics


def refuse_broad(prefixes: Iterable[Prefix]) -> None:
    for breadth in too_broad(AddressSet.of(prefix.range for prefix in prefixes)):
        hint = "check the feed for a /0 or the like; if it is meant, leave out `--refuse-broad`"
        raise XdppError(f"the entries cover {breadth}, so nothing was changed", hint)
