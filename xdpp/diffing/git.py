"""Reads a policy, with its includes and lists, as it was at a git revision."""

import errno
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from xdpp.compiler.diagnostics import Diagnostic, PolicyError
from xdpp.compiler.front.source import Files
from xdpp.compiler.pipeline import Checked, read_policy
from xdpp.errors import XdppError


def read_at(revision: str, policy: str) -> tuple[Checked, tuple[str, ...]]:
    """Also the files that the revision lacks, for which the current ones stand in."""
    files = GitFiles(revision, policy)
    try:
        return read_policy(policy, files), tuple(files.untracked)
    except PolicyError as failure:
        raise PolicyError(*(_at(revision, each) for each in failure.diagnostics)) from None


class GitFiles(Files):
    """Revisions and paths go to git on its standard input, where they cannot be options."""

    def __init__(self, revision: str, policy: str) -> None:
        self._revision, self._policy, self._folder = revision, policy, os.path.dirname(policy)
        self.untracked: dict[str, None] = {}
        self._root = os.fsdecode(self._git("rev-parse", "--show-toplevel").removesuffix(b"\n"))
        found = self._git("cat-file", "--batch-check", request=f"{revision}^{{commit}}").split()
        if "\n" in revision or found[1:2] != [b"commit"] or len(found) != 3:
            hint = "name a commit, branch or tag; a shallow clone must fetch it first"
            raise XdppError(f"git knows no revision `{revision}`", hint)
        self._commit = found[0].decode()

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO]:
        # A path can leave the repository and come back, by `..` or by an absolute link.
        for route in (path, os.path.realpath(path)):
            if (content := self._committed(route)) is not None:
                yield BytesIO(content)
                return
        if path == self._policy:
            hint = (
                "if the policy is new, compare it with an empty one: `xdpp diff /dev/null POLICY`"
            )
            raise XdppError(f"`{path}` is not in `{self._revision}`", hint)
        with super().open(path) as stream:
            self.untracked[path] = None
            yield stream

    def _committed(self, path: str) -> bytes | None:
        if "\n" in path:
            raise OSError(errno.EINVAL, "git cannot look up a path with a line break")
        # Past the policy's own folder, links are for git to follow, as they were then.
        beyond = path.removeprefix(os.path.join(self._folder, "")) if self._folder else path
        whole = Path(os.path.realpath(self._folder), beyond)
        if not whole.is_relative_to(self._root):
            return None
        inside = whole.relative_to(self._root)
        if inside.parts[:1] == ("..",):
            return None
        request = f"{self._commit}:{inside}"
        answer = self._git("cat-file", "--batch", "--follow-symlinks", request=request)
        header, _, content = answer.partition(b"\n")
        return content[:-1] if header.split()[1:2] == [b"blob"] and content else None

    def _git(self, *arguments: str, request: str = "") -> bytes:
        try:
            result = subprocess.run(
                ["git", *arguments],
                cwd=self._folder or ".",
                input=os.fsencode(request and f"{request}\n"),
                capture_output=True,
            )
        except FileNotFoundError:
            raise XdppError("`--base` needs git", "install it, or name two policy files") from None
        if result.returncode:
            reason = result.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            hint = "`--base` takes a revision of the git repository that holds the policy"
            raise XdppError(f"git cannot read `{self._revision}`: {reason}", hint)
        return result.stdout


def _at(revision: str, found: Diagnostic) -> Diagnostic:
    return replace(found, span=replace(found.span, path=f"{revision}:{found.span.path}"))
