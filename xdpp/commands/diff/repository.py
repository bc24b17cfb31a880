"""The objects of a git repository and of its submodules."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from xdpp.common.errors import XdppError

_TREE, _LINK, _SUBMODULE = "040000", "120000", "160000"


class GitFailed(Exception):
    """The argument is git's own reason."""


@dataclass(frozen=True)
class Repository:
    """Only ids are git's arguments. A revision goes to its input, where it cannot be an option."""

    folder: Path
    options: tuple[str, ...] = ()

    def root(self) -> Path:
        return self._path("--show-toplevel")

    def tree_of(self, revision: str) -> "Entry | None":
        """None if there is no such commit."""
        found = self.run("cat-file", "--batch-check", request=f"{revision}^{{commit}}\n").split()
        if "\n" in revision or found[1:2] != [b"commit"] or len(found) != 3:
            return None
        return Entry(self, _TREE, found[0].decode())

    def submodule_tree(self, commit: str, checkout: Path) -> "Entry | None":
        """An id means the same everywhere, so any clone that has the commit will do. One that has
        moved or been removed since is still under `.git/modules`."""
        stores = dict.fromkeys(map(self._path, ("--git-dir", "--git-common-dir")))
        for git_dir in (checkout / ".git", *(each for at in stores for each in _modules(at))):
            # Its own work tree may be gone, and git would stop at that.
            clone = Repository(self.folder, (f"--git-dir={git_dir}", "--work-tree=."))
            with suppress(GitFailed):
                if tree := clone.tree_of(commit):
                    return tree
        return None

    def run(self, *arguments: str, request: str = "") -> bytes:
        command = ["git", *self.options, *arguments]
        try:
            result = subprocess.run(
                command, cwd=self.folder, input=os.fsencode(request), capture_output=True
            )
        except FileNotFoundError:
            raise XdppError("`--base` needs git", "install it, or name two policy files") from None
        if result.returncode:
            raise GitFailed(result.stderr.decode(errors="replace").strip().removeprefix("fatal: "))
        return result.stdout

    def names(self, command: str, *arguments: str, request: str = "") -> list[str]:
        """What a command lists."""
        return os.fsdecode(self.run(command, "-z", *arguments, request=request)).split("\0")[:-1]

    def _path(self, option: str) -> Path:
        return self.folder / os.fsdecode(self.run("rev-parse", option).removesuffix(b"\n"))


@dataclass(frozen=True)
class Entry:
    """A file, link, folder or submodule of a commit."""

    repository: Repository
    mode: str
    id: str

    @property
    def is_link(self) -> bool:
        return self.mode == _LINK

    @property
    def is_submodule(self) -> bool:
        return self.mode == _SUBMODULE

    @property
    def is_file(self) -> bool:
        return self.mode not in (_TREE, _LINK, _SUBMODULE)

    @cached_property
    def children(self) -> "dict[str, Entry]":
        if self.mode != _TREE:
            return {}
        found = {}
        for line in self.repository.names("ls-tree", "--full-tree", self.id):
            details, _, name = line.partition("\t")
            mode, _, object_id = details.split()
            found[name] = Entry(self.repository, mode, object_id)
        return found

    def read(self) -> bytes:
        return self.repository.run("cat-file", "blob", self.id)


def _modules(git_dir: Path) -> Iterator[Path]:
    """A submodule's name may have slashes, and it may have submodules itself."""
    for folder, subfolders, files in os.walk(git_dir / "modules"):
        if "HEAD" in files:
            subfolders.clear()
            yield Path(folder)
            yield from _modules(Path(folder))
