"""A build directory: everything that `apply` needs, and all that it reads."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from xdpp.artifact.formats import DAMAGE, Json, from_json, to_json
from xdpp.artifact.manifest import Manifest
from xdpp.artifact.stored_policy import load_policy
from xdpp.common.errors import XdppError
from xdpp.common.writing import write_atomically
from xdpp.model.policy import Policy

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Build:
    files: dict[str, bytes]

    @cached_property
    def manifest(self) -> Manifest:
        return from_json(Manifest, json.loads(self.files[MANIFEST]), "the build")

    @cached_property
    def policy(self) -> Policy:
        """As it was checked."""
        stored = self.manifest.policy
        return load_policy(self.files[stored["rules"]], self.files[stored["bounds"]])

    @property
    def id(self) -> str:
        """The manifest holds the digest of every other file, so this names the whole build."""
        return _sha256(self.files[MANIFEST])[:16]

    @property
    def changed(self) -> list[str]:
        """The files that do not match the manifest."""
        return [name for name, e in self.manifest.files.items() if _sha256(self.files[name]) != e]

    @staticmethod
    def read(directory: Path, may_differ: tuple[str, ...] = ()) -> "Build":
        """Files whose names end as in `may_differ` are taken as they are."""
        again = f"make one with `xdpp compile POLICY -o {directory}`"
        try:
            files = {MANIFEST: (directory / MANIFEST).read_bytes()}
            for name, digest in _listed_files(files[MANIFEST], directory).items():
                files[name] = (directory / name).read_bytes()
                if not name.endswith(may_differ) and _sha256(files[name]) != digest:
                    raise XdppError(f"{directory / name} does not match the manifest", again)
        except OSError as failure:
            reason = f"{failure.filename}: {failure.strerror}"
            raise XdppError(f"{directory} is not a whole build ({reason})", again) from failure
        return Build(files)

    def files_in(self, directory: Path) -> dict[Path, bytes]:
        """In the order of writing: the manifest last."""
        names = sorted(self.files, key=lambda name: name == MANIFEST)
        return {directory / name: self.files[name] for name in names}

    def write(self, directory: Path) -> None:
        """Replaces an earlier build there, and leaves other files alone."""
        earlier: set[str] = set()
        with suppress(OSError, XdppError):
            earlier = set(_listed_files((directory / MANIFEST).read_bytes(), directory))
        try:
            write_atomically(self.files_in(directory))
            for name in earlier - self.files.keys():
                (directory / name).unlink(missing_ok=True)
        except OSError as failure:
            message = f"cannot write the build to {directory}: {failure.strerror}"
            raise XdppError(message, "name a folder that you may write, with room") from failure


def _listed_files(text: bytes, directory: Path) -> dict[str, str]:
    with suppress(*DAMAGE):
        manifest = json.loads(text)
        Manifest.FORMAT.read(manifest, f"the build in {directory}")
        listed: dict[str, str] = manifest["files"]
        is_inside = all(not Path(n).is_absolute() and ".." not in Path(n).parts for n in listed)
        if is_inside and manifest["digest"] == _digest(manifest):
            return listed
    raise XdppError(f"{directory / MANIFEST} is damaged", "compile the policy again")


def _digest(manifest: Json) -> str:
    rest = {key: value for key, value in manifest.items() if key != "digest"}
    return _sha256(json.dumps(rest, sort_keys=True).encode())


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def seal(manifest: Manifest, files: dict[str, bytes]) -> Build:
    """Adds the digests that show later whether any file, or the manifest itself, has changed."""
    digests = {name: _sha256(content) for name, content in files.items()}
    record = to_json(replace(manifest, files=digests))
    text = json.dumps(record | {"digest": _digest(record)}, indent=1) + "\n"
    return Build({**files, MANIFEST: text.encode()})
