"""Reads a list for a dynamic set."""

from xdpp.common.diagnostics import Diagnostic, Reporter, Span
from xdpp.common.files import Files, opened
from xdpp.lists.reader import read_entries
from xdpp.lists.request import ListRequest
from xdpp.model.prefix import Prefix


def read(path: str, files: Files) -> tuple[dict[Prefix, int | None], tuple[Diagnostic, ...]]:
    """Each entry with any expiry that is stated, and the warnings."""
    path, reporter = "/dev/stdin" if path == "-" else path, Reporter()
    with opened(files, path, Span(path)) as stream:
        found = read_entries(stream, ListRequest(path, Span(path), minimum=1), reporter)
    return found, reporter.diagnostics
