"""Copies of the builds that run, and of those that `rollback` would return to.

builds/BUILD_ID/
"""

import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress

from xdpp.artifact.build import Build
from xdpp.common.errors import XdppError
from xdpp.runtime.state.folder import check_trusted, state_root, write_files
from xdpp.runtime.state.history import Applied


def keep(build: Build) -> None:
    with suppress(XdppError):
        read(build.id)
        return
    folder = state_root() / "builds" / build.id
    shutil.rmtree(folder, ignore_errors=True)
    write_files(build.files_in(folder))


def read(build_id: str) -> Build:
    folder = state_root() / "builds" / build_id
    if not folder.is_dir():
        hint = "set XDPP_STATE_DIR as it was for `apply`, or apply the policy again"
        raise XdppError(f"{state_root()} has no copy of build {build_id}", hint)
    check_trusted(state_root())
    try:
        build = Build.read(folder)
    except XdppError as failure:
        raise XdppError(failure.message, "apply the policy again") from failure
    if build.id != build_id:
        raise XdppError(f"{folder} holds another build than it should", "apply the policy again")
    return build


def holding(name: str, content: bytes) -> Iterator[Build]:
    """Those with just that in the file of that name."""
    with suppress(OSError):
        for folder in sorted((state_root() / "builds").iterdir()):
            with suppress(OSError, XdppError):
                if (folder / name).read_bytes() == content:
                    yield read(folder.name)


def set_names(applied: Applied | None) -> list[str] | None:
    """None if the build cannot be read."""
    with suppress(XdppError):
        return read(applied.build).manifest.set_names if applied else []
    return None


def tidy(needed: Collection[str]) -> None:
    for folder in (state_root() / "builds").glob("*"):
        if folder.name not in needed:
            shutil.rmtree(folder, ignore_errors=True)
