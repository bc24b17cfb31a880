"""A build directory: everything that `apply` needs, and all that it reads."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xdpp.artifact.formats import read_manifest
from xdpp.common.errors import XdppError

if TYPE_CHECKING:
    from xdpp.model.policy import Policy

MANIFEST = "manifest.json"

Manifest = dict[str, Any]  # docs/formats.md lists its keys


@dataclass(frozen=True)
class Build:
    files: dict[str, bytes]

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(json.loads(self.files[MANIFEST]), "the build")

    @cached_property
    def policy(self) -> Policy:
        """As it was checked. This loads numpy, which a plain `apply` does without."""
        from xdpp.artifact.stored_policy import load_policy

        stored = self.manifest["policy"]
        return load_policy(self.files[stored["rules"]], self.files[stored["bounds"]])

    @property
    def set_names(self) -> list[str]:
        """Of the dynamic sets."""
        return [layout["name"] for layout in self.manifest["iptables"]["dynamic_sets"]]

    @property
    def id(self) -> str:
        """The manifest holds the digest of every other file, so this names the whole build."""
        return hashlib.sha256(self.files[MANIFEST]).hexdigest()[:16]

    @staticmethod
    def read(directory: Path) -> Build:
        again = f"make one with `xdpp compile POLICY -o {directory}`"
        try:
            files = {MANIFEST: (directory / MANIFEST).read_bytes()}
            for name, digest in _listed_files(files[MANIFEST], directory).items():
                files[name] = (directory / name).read_bytes()
                if hashlib.sha256(files[name]).hexdigest() != digest:
                    raise XdppError(f"{directory / name} does not match the manifest", again)
        except OSError as failure:
            reason = f"{failure.filename}: {failure.strerror}"
            raise XdppError(f"{directory} is not a whole build ({reason})", again) from failure
        return Build(files)

    def write(self, directory: Path) -> None:
        """Replaces an earlier build there, and leaves other files alone."""
        earlier: set[str] = set()
        with suppress(OSError, XdppError):
            earlier = set(_listed_files((directory / MANIFEST).read_bytes(), directory))
        # Nothing is replaced until everything is written, and the manifest goes last.
        names = sorted(self.files, key=lambda name: name == MANIFEST)
        drafts = {
            name: (directory / name).with_name(f".{os.getpid()}.{n}")
            for n, name in enumerate(names)
        }
        try:
            for name, draft in drafts.items():
                draft.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(self.files[name])
            for name, draft in drafts.items():
                draft.replace(directory / name)
            for name in earlier - self.files.keys():
                (directory / name).unlink(missing_ok=True)
        except OSError as failure:
            for draft in drafts.values():
                with suppress(OSError):
                    draft.unlink()
            message = f"cannot write the build to {directory}: {failure.strerror}"
            raise XdppError(message, "name a folder that you may write, with room") from failure


def _listed_files(text: bytes, directory: Path) -> dict[str, str]:
    try:
        manifest = json.loads(text)
        read_manifest(manifest, f"the build in {directory}")
        listed: dict[str, str] = manifest["files"]
        is_inside = all(not Path(n).is_absolute() and ".." not in Path(n).parts for n in listed)
        if is_inside and manifest["digest"] == _digest(manifest):
            return listed
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    raise XdppError(f"{directory / MANIFEST} is damaged", "compile the policy again")


def _digest(manifest: Manifest) -> str:
    rest = {key: value for key, value in manifest.items() if key != "digest"}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def seal(manifest: Manifest, files: dict[str, bytes]) -> Build:
    """Adds the digests that show later whether any file, or the manifest itself, has changed."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    manifest = {**manifest, "files": digests}
    text = json.dumps({**manifest, "digest": _digest(manifest)}, indent=1) + "\n"
    return Build({**files, MANIFEST: text.encode()})
