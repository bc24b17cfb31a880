"""The open buffers, the files around them, and which of those include which."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from lsprotocol import types
from pygls.workspace import PositionCodec

from xdpp.common.diagnostics import PolicyError, Span
from xdpp.compiler.front.source import read_source
from xdpp.lsp.documents import Document
from xdpp.lsp.files import EditorFiles, Stamp, stamp_of
from xdpp.lsp.units import Unit

_MOST_ENTRIES = 20_000  # to look at in a folder, which may be someone's home


class Workspace:
    def __init__(self, codec: PositionCodec, folders: Callable[[], Iterable[str]]) -> None:
        """`folders` gives the URIs of the editor's project."""
        self.buffers: dict[str, Document] = {}  # by URI
        self._codec, self._folders = codec, folders
        self._closed: dict[str, tuple[Stamp, Document | None]] = {}
        self._nearby: list[str] = []

    def put(self, uri: str, text: str, version: int | None) -> Document:
        # A buffer without a file takes its paths from the project's folder.
        path = _path_of(uri) or os.path.join([*self._roots(), os.getcwd()][0], quote(uri, safe=""))
        self.buffers[uri] = Document(uri, path, text, self._codec, version)
        return self.buffers[uri]

    def files(self) -> EditorFiles:
        return EditorFiles({each.real_path: each.text for each in reversed(self.buffers.values())})

    def look_around(self) -> None:
        """Finds the policies on disk that might include a buffer."""
        homes = {Path(each.path).parent for each in self.buffers.values()}
        walks = [_policies_in(each, is_deep=True) for each in self._roots()]
        walks += [
            _policies_in(str(e), is_deep=False) for home in homes for e in (home, home.parent)
        ]
        self._nearby = sorted({path for walk in walks for path in walk})
        self._closed = {path: self._closed[path] for path in self._nearby if path in self._closed}

    def buffer_at(self, path: str) -> Document | None:
        real_path = os.path.realpath(path)
        return next((each for each in self.buffers.values() if each.real_path == real_path), None)

    def document(self, path: str) -> Document | None:
        """None if it cannot be read."""
        if buffer := self.buffer_at(path):
            return buffer.named(path)
        stamp = stamp_of(path)
        if path not in self._closed or self._closed[path][0] != stamp:
            self._closed[path] = stamp, None
            with suppress(PolicyError):
                text = read_source(EditorFiles({}), path, Span(path)).text
                self._closed[path] = stamp, Document(_uri_of(path), path, text, self._codec)
        return self._closed[path][1]

    def location(self, span: Span) -> types.Location:
        """Opens no file, since it may be a long list."""
        if buffer := self.buffer_at(span.path):
            return types.Location(buffer.uri, buffer.range_of(span))
        line, ends = max(0, span.line - 1), (span.column - 1, span.column - 1 + span.width)
        start, end = (self._codec.client_num_units(span.line_text[:each]) for each in ends)
        place = types.Range(types.Position(line, start), types.Position(line, end))
        return types.Location(_uri_of(span.path), place)

    def unit(self, root: Document) -> Unit:
        found, pending = {}, deque([root])
        while pending:
            if (document := pending.popleft()).real_path not in found:
                found[document.real_path] = document
                pending += filter(None, (self.document(path) for path, _ in document.includes))
        return Unit(list(found.values()))

    def units(self) -> list[Unit]:
        """Of each known file that no other includes; those of open files first."""
        known = [*self.buffers.values(), *filter(None, map(self.document, self._nearby))]
        roots: dict[str, Unit] = {}
        included: set[str] = set()
        for document in known:
            if document.real_path not in roots and document.real_path not in included:
                roots[document.real_path] = unit = self.unit(document)
                included.update(each.real_path for each in unit.documents[1:])
        units = (unit for path, unit in roots.items() if path not in included)
        return sorted(units, key=lambda unit: unit.root.uri not in self.buffers)

    def units_in_use(self) -> list[Unit]:
        """Enough of them to hold every buffer."""
        units, left = [], {each.real_path for each in self.buffers.values()}
        for unit in self.units():
            if not left.isdisjoint(unit.real_paths):
                units.append(unit)
                left -= unit.real_paths
        return units

    def unit_of(self, document: Document) -> Unit:
        holders = (unit for unit in self.units() if document.real_path in unit.real_paths)
        return next(holders, None) or self.unit(document)

    def _roots(self) -> list[str]:
        return list(filter(None, map(_path_of, self._folders())))


def _path_of(uri: str) -> str | None:
    parts = urlsplit(uri)
    return unquote(parts.path, errors="surrogateescape") if parts.scheme == "file" else None


def _uri_of(path: str) -> str:
    """Without `..`, and with symbolic links kept unless that would change the meaning."""
    plain, real_path = os.path.abspath(path), os.path.realpath(path)
    return Path(plain if os.path.realpath(plain) == real_path else real_path).as_uri()


def _policies_in(folder: str, *, is_deep: bool) -> Iterator[str]:
    """The nearest first."""
    pending, left = deque([folder]), _MOST_ENTRIES
    while pending and left:
        with suppress(OSError), os.scandir(pending.popleft()) as entries:
            for entry in islice(entries, left):
                left -= 1
                if entry.is_dir(follow_symlinks=False):
                    pending += [entry.path] * (is_deep and not entry.name.startswith("."))
                elif entry.name.endswith(".xdpp"):
                    yield entry.path
