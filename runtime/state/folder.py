"""Where the state is, who may write there, and its records."""

import json
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from xdpp.artifact.formats import DAMAGE, Format, from_json, to_json
from xdpp.common.errors import XdppError
from xdpp.common.writing import write_atomically
from xdpp.runtime.linux.system import locked_folder, namespace_cookie

HOST = "host"

_Record = TypeVar("_Record")
_ONLY_IN_THE_FIRST_NAMESPACE = "/proc/sys/net/core/netdev_max_backlog"


@dataclass(frozen=True)
class _Layout:
    FORMAT = Format()  # of the directory: which files it has, and where


class Damaged(XdppError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged", "delete it, and apply the policy again")


def state_root() -> Path:
    return Path(os.environ.get("XDPP_STATE_DIR") or "/var/lib/xdpp").absolute()


def namespace_name() -> str:
    """Only the host's own namespace keeps its name from one boot to the next."""
    if os.path.exists(_ONLY_IN_THE_FIRST_NAMESPACE):
        return HOST
    boot = Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
    return f"{boot}-{namespace_cookie()}"


@contextmanager
def locked(*, create: bool = False) -> Iterator[None]:
    """One change at a time. Take it before the locks of iptables and of the pins."""
    root = state_root()
    if create:
        with writing():
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
    if root.exists():
        check_trusted(root)
    if create:
        with writing():
            (root / "builds").mkdir(mode=0o700, exist_ok=True)
    if not (root / "builds").is_dir():
        yield
        return
    with locked_folder(root / "builds"):
        if read_record(root / "format.json", _Layout) is None and create:
            write_record(root / "format.json", _Layout())
        yield


def check_trusted(folder: Path) -> None:
    """Whoever can write there chooses what root loads into the kernel at the next boot."""
    found = folder.stat()
    if found.st_uid not in (0, os.geteuid()) or found.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        message = f"others than root can write the state directory {folder}"
        hint = f"check what is in it, and run `chown -R root: {folder}; chmod -R go= {folder}`"
        raise XdppError(message, hint)


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    except OSError as failure:
        message = f"cannot keep a record in {state_root()}: {failure.strerror}"
        hint = "make room there, or set XDPP_STATE_DIR to a folder that root may write"
        raise XdppError(message, hint) from None


def read_record(path: Path, kind: type[_Record]) -> _Record | None:
    """None if there is no such file."""
    try:
        return from_json(kind, json.loads(path.read_bytes()), str(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except DAMAGE:
        raise Damaged(path) from None


def write_record(path: Path, record: object) -> None:
    write_files({path: json.dumps(to_json(record)).encode()})


def write_files(files: Mapping[Path, bytes]) -> None:
    with writing():
        write_atomically(files, mode=0o600)
