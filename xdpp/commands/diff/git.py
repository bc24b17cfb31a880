"""Reads a policy, with its includes and lists, as it was at a git revision."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from xdpp.commands.diff.repository import Entry, GitFailed, Repository
from xdpp.common.diagnostics import Diagnostic, PolicyError
from xdpp.common.errors import XdppError
from xdpp.common.files import Files
from xdpp.compiler.pipeline import Checked, check_policy
from xdpp.model.difference import Reason, StandIn

_MOST_LINKS = 40  # as in Linux


@contextmanager
def git_errors(revision: str) -> Iterator[None]:
    try:
        yield
    except GitFailed as failure:
        hint = "`--base` takes a revision of the git repository that holds the policy"
        raise XdppError(f"git cannot read `{revision}`: {failure}", hint) from None


class Revision:
    """A commit of the repository that holds a folder."""

    def __init__(self, name: str, folder: str) -> None:
        self.name, self.root = name, Repository(Path(os.path.realpath(folder))).root()
        self.repository = Repository(self.root)
        if (tree := self.repository.tree_of(name)) is None:
            hint = "name a commit, branch or tag; a shallow clone must fetch it first"
            raise XdppError(f"git knows no revision `{name}`", hint)
        self.id = tree.id
        self._known: dict[Path, Entry | Reason] = {self.root: tree}

    def files(self) -> list[Path]:
        return [
            self.root / e for e in self.repository.names("ls-tree", "-r", "--name-only", self.id)
        ]

    def find(self, real: Path) -> Entry | Reason:
        """What was at a path that has no link above it, or why that cannot be known."""
        if not real.is_relative_to(self.root):
            return Reason.OUTSIDE
        if real not in self._known:
            found = self.find(real.parent)
            if isinstance(found, Entry):
                found = found.children.get(real.name, Reason.UNTRACKED)
            if isinstance(found, Entry) and found.is_submodule:
                found = self.repository.submodule_tree(found.id, real) or Reason.UNFETCHED
            self._known[real] = found
        return self._known[real]


def read_at(revision: Revision, policy: str, now_at: str) -> tuple[Checked, tuple[StandIn, ...]]:
    """Also the files whose old contents cannot be known, for which the current ones stand in."""
    try:
        files = GitFiles(revision, policy, now_at)
        return check_policy(policy, files, with_claims=False), tuple(files.stand_ins)
    except PolicyError as failure:
        raise PolicyError(*(_at(revision.name, each) for each in failure.diagnostics)) from None


class GitFiles(Files):
    """The file system, with the revision in place of the work tree."""

    def __init__(self, revision: Revision, policy: str = "", now_at: str = "") -> None:
        self._revision, self._policy, self._now_at = revision, policy, now_at
        self.stand_ins: dict[StandIn, None] = {}
        self._folder = Path(os.path.realpath(os.path.dirname(policy)))

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO]:
        real, doubt = self.resolve(path)
        found = self._revision.find(real)
        if isinstance(found, Entry) and found.is_file:
            if doubt:
                self.stand_ins[StandIn(path, doubt)] = None
            yield BytesIO(found.read())
            return
        if path == self._policy and found is not Reason.UNFETCHED:
            hint = (
                "if the policy is new, compare it with an empty one: `xdpp diff /dev/null POLICY`"
            )
            raise XdppError(f"`{path}` is not in `{self._revision.name}`", hint)
        if found is Reason.UNFETCHED and not real.exists():
            raise OSError(errno.EIO, "its submodule lacks the old commit; run `git fetch` in it")
        reason = found if isinstance(found, Reason) else Reason.UNTRACKED
        moved = Path(os.path.dirname(self._now_at), self._beyond_folder(path))
        if self._now_at != self._policy and not real.exists():  # it went along with the policy
            real = moved if moved.exists() else real
        with super().open(os.fspath(real)) as stream:
            self.stand_ins[StandIn(path, doubt or reason)] = None
            yield stream

    def resolve(self, path: str) -> tuple[Path, Reason | None]:
        """Follows links as they were then, out of the repository and back too. The reason is that
        of a link in the work tree which the revision lacks, and which may so have led elsewhere."""
        real, pending = self._folder, list(Path(self._beyond_folder(path)).parts)
        doubt, links = None, 0
        while pending:
            part = pending.pop(0)
            real = real.parent if part == ".." else real / part
            found = self._revision.find(real)
            if isinstance(found, Entry) and found.is_link:
                target = os.fsdecode(found.read())
            elif isinstance(found, Reason) and real.is_symlink():
                target = os.readlink(real)
                doubt = doubt if found is Reason.OUTSIDE or doubt is Reason.UNFETCHED else found
            else:
                continue
            if (links := links + 1) > _MOST_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
            real, pending = real.parent, [*Path(target).parts, *pending]
        return real, doubt

    def _beyond_folder(self, path: str) -> str:
        return path.removeprefix(os.path.join(os.path.dirname(self._policy), ""))


def _at(revision: str, found: Diagnostic) -> Diagnostic:
    return replace(found, span=replace(found.span, path=f"{revision}:{found.span.path}"))
