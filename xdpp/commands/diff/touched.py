"""Finds the policies of a repository that a change touches.

A policy is a `.xdpp` file that no other includes, and that does more than declare names. It is
touched if it, or any file that it leads to, reads otherwise than at the revision.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from xdpp.commands.diff.git import GitFiles, Revision
from xdpp.commands.diff.renames import origins
from xdpp.common import limits
from xdpp.common.files import Files
from xdpp.compiler.front.outline import Outline, outline_of
from xdpp.model.difference import FileStatus, Reason

_SUFFIX = ".xdpp"


class Touched(NamedTuple):
    """The paths lead from the current folder."""

    old: str | None
    new: str | None
    is_included: bool = False  # in one version, so it need not stand alone there

    @property
    def path(self) -> str:
        return self.new or self.old or ""

    @property
    def status(self) -> FileStatus:
        if not (self.old and self.new):
            return FileStatus.ADDED if self.new else FileStatus.DELETED
        return FileStatus.MODIFIED if self.old == self.new else FileStatus.RENAMED


def touched_policies(revision: Revision) -> list[Touched]:
    listed = revision.repository.names("ls-files", "--cached", "--others", "--exclude-standard")
    present = (revision.root / each for each in listed if each.endswith(_SUFFIX))
    files = GitFiles(revision)

    def old_place(path: str) -> Path:
        with suppress(OSError):  # a circle of links, which reading the file will report
            return files.resolve(path)[0]
        return Path(path)

    old = _Tree(files, old_place, revision.files())
    new = _Tree(Files(), lambda e: Path(os.path.realpath(e)), filter(os.path.lexists, present))
    added, gone = sorted(new.policies - old.paths), sorted(old.policies - new.paths)
    renamed = origins(revision, added, gone)
    found = [Touched(_shown(renamed.get(each)), _shown(each)) for each in added]
    found += [Touched(_shown(each), None) for each in gone if each not in renamed.values()]
    for path in (old.policies | new.policies) & old.paths & new.paths:
        is_unknown = Reason.UNFETCHED in map(revision.find, old.leads_to(path))
        if is_unknown or old.contents(path) != new.contents(path):
            is_included = path in old.included or path in new.included
            found.append(Touched(_shown(path), _shown(path), is_included))
    return sorted(found, key=lambda each: each.path)


def _shown(path: Path | None) -> str | None:
    return os.path.relpath(path) if path else None


class _Tree:
    """The files of one version. Each is read once, however many policies name it."""

    def __init__(self, files: Files, resolve: Callable[[str], Path], paths: Iterable[Path]) -> None:
        self._files, self._resolve = files, cache(resolve)
        self._outlines: dict[Path, Outline] = {}
        self._digests: dict[Path, bytes | None] = {}
        self.paths = {each for each in paths if each.suffix == _SUFFIX}
        texts = {each: self._texts(each) for each in self.paths}
        reach = {each: set(map(self._resolve, found)) for each, found in texts.items()}
        # Files that include each other stay policies, so that the error is shown.
        named = {
            other
            for path, others in reach.items()
            for other in others
            if self._resolve(str(path)) not in reach.get(other, ())
        }
        self.included = {each for each in self.paths if self._resolve(str(each)) in named}
        self.policies = {
            path
            for path in self.paths - self.included
            if any(self._outline(each).acts for each in texts[path])
        }

    def leads_to(self, policy: Path) -> list[Path]:
        return list(map(self._resolve, self._sources(policy)))

    def contents(self, policy: Path) -> list[bytes | None]:
        return list(map(self._digest, self._sources(policy)))

    def _sources(self, policy: Path) -> Iterator[str]:
        for path in self._texts(policy):
            yield path
            yield from _beside(path, self._outline(path).lists)

    def _texts(self, policy: Path) -> list[str]:
        """The file and all that it includes."""
        found: dict[Path, str] = {}
        pending = [str(policy)]
        while pending:
            if (real := self._resolve(path := pending.pop())) not in found:
                found[real] = path
                pending += _beside(path, self._outline(path).includes)
        return list(found.values())

    def _outline(self, path: str) -> Outline:
        if (real := self._resolve(path)) not in self._outlines:
            try:
                with self._files.open(path) as stream:
                    found = outline_of(stream.read(limits.POLICY_BYTES))._replace(words=())
            except OSError:
                found = Outline(acts=True)  # for all that is known
            self._outlines[real] = found
        return self._outlines[real]

    def _digest(self, path: str) -> bytes | None:
        if (real := self._resolve(path)) not in self._digests:
            try:
                with self._files.open(path) as stream:
                    self._digests[real] = _sha256(stream)
            except OSError:
                self._digests[real] = None
        return self._digests[real]


def _sha256(stream: BinaryIO) -> bytes:
    digest = hashlib.sha256()
    while chunk := stream.read(2**20):
        digest.update(chunk)
    return digest.digest()


def _beside(path: str, names: Iterable[str]) -> list[str]:
    return [os.path.join(os.path.dirname(path), each) for each in names]
