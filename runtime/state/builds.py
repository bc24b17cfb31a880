"""Copies of the builds that run, and of those that `rollback` would return to.

builds/BUILD_ID/
"""

import shutil
from collections.abc import Collection
from contextlib import suppress

from xdpp.artifact.build import Build
from xdpp.common.errors import XdppError
from xdpp.runtime.state.folder import check_trusted, flush, state_root, write_file, writing
from xdpp.runtime.state.history import Applied


def keep(build: Build) -> None:
    with suppress(XdppError):
        read(build.id)
        return
    builds = state_root() / "builds"
    draft = builds / "draft"
    with writing():
        for unwanted in (draft, builds / build.id):
            shutil.rmtree(unwanted, ignore_errors=True)
        try:
            for name, content in build.files.items():
                write_file(draft / name, content)
        except OSError:
            shutil.rmtree(draft, ignore_errors=True)
            raise
        for folder in {(draft / name).parent for name in build.files}:
            flush(folder)
        draft.rename(builds / build.id)
        flush(builds)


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


def set_names(applied: Applied | None) -> list[str] | None:
    """None if the build cannot be read."""
    with suppress(XdppError):
        return read(applied.build).set_names if applied else []
    return None


def tidy(needed: Collection[str]) -> None:
    for folder in (state_root() / "builds").glob("*"):
        if folder.name not in needed:
            shutil.rmtree(folder, ignore_errors=True)
