"""Formats policy files in place."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from xdpp.common.diagnostics import Diagnostic, PolicyError, Span
from xdpp.common.errors import XdppError
from xdpp.common.files import Files
from xdpp.common.writing import write_atomically
from xdpp.compiler.formatter.layout import format_policy
from xdpp.compiler.front.source import read_source


def format_files(paths: tuple[str, ...], *, write: bool) -> tuple[list[str], list[Diagnostic]]:
    """Those that were not in the layout, and the errors of those that could not be read."""
    changed: list[str] = []
    errors: list[Diagnostic] = []
    for path in list(_policies(paths)):
        try:
            formatted = format_policy(read_source(Files(), path, Span(path))).encode()
        except PolicyError as failure:
            errors += failure.diagnostics
            continue
        if formatted != Path(path).read_bytes():
            changed.append(path)
            if write:
                _replace(path, formatted)
    return changed, errors


def _policies(paths: tuple[str, ...]) -> Iterator[str]:
    for path in paths:
        if os.path.isdir(path):
            yield from sorted(str(each) for each in Path(path).rglob("*.xdpp") if each.is_file())
        elif os.path.isfile(path) and os.access(path, os.R_OK):
            yield path
        else:
            raise XdppError(f"cannot read `{path}` as a file", "name policy files, or folders")


def _replace(path: str, content: bytes) -> None:
    """Through any symbolic link, and with the file's mode and owner."""
    target = Path(path).resolve()

    def copy_attributes(draft: Path) -> None:
        if os.geteuid() == 0:
            os.chown(draft, target.stat().st_uid, target.stat().st_gid)
        shutil.copymode(target, draft)

    try:
        with target.open("ab"):  # a file that is read-only stays as it is
            write_atomically({target: content}, mode=0o600, adjust=copy_attributes)
    except OSError as failure:
        message = f"cannot write `{path}`: {str(failure.strerror).lower()}"
        raise XdppError(message, "it is unchanged; check the disk and the permissions") from None
