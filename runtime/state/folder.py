"""Where the state is, and who may write there."""

import json
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from xdpp.common.errors import XdppError
from xdpp.common.lazy import Lazy
from xdpp.common.writing import write_atomically
from xdpp.runtime.linux.system import locked_folder, namespace_cookie

if TYPE_CHECKING:
    from xdpp.artifact import formats
else:
    formats = Lazy("xdpp.artifact.formats")

HOST = "host"
HISTORY = "history.json"

_LAYOUT = b'{"format": 1}'  # of the directory: which files it has, and where
_ONLY_IN_THE_FIRST_NAMESPACE = "/proc/sys/net/core/netdev_max_backlog"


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


def namespace_folder() -> Path:
    """It has a folder for each interface."""
    return state_root() / "namespaces" / namespace_name()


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
        if (root / "format.json").exists():
            _check_layout(root / "format.json")
        elif create:
            write_files({root / "format.json": _LAYOUT})
        yield


def _check_layout(path: Path) -> None:
    if (text := path.read_bytes()) != _LAYOUT:
        try:
            formats.Format().read(json.loads(text), str(path))
        except formats.DAMAGE:
            raise Damaged(path) from None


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


def write_files(files: Mapping[Path, bytes]) -> None:
    with writing():
        write_atomically(files, mode=0o600)
