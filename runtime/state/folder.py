"""Where the state is, who may write there, and writes that survive a loss of power."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from xdpp.artifact.formats import STATE_DIRECTORY, Format
from xdpp.common.errors import XdppError
from xdpp.runtime.linux.system import locked_folder, namespace_cookie

HOST = "host"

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
        if read_json(root / "format.json", STATE_DIRECTORY) is None and create:
            write_json(root / "format.json", STATE_DIRECTORY, {})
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


def read_json(path: Path, form: Format) -> dict[str, Any] | None:
    """None if there is no such file."""
    try:
        return form.read(json.loads(path.read_bytes()), str(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Damaged(path) from None


def write_json(path: Path, form: Format, record: dict[str, Any]) -> None:
    """The file is the old one or the new one, whatever happens."""
    draft = path.with_name("draft")
    with writing():
        try:
            write_file(draft, json.dumps(form.stamp(record)).encode())
        except OSError:
            with suppress(OSError):
                draft.unlink()
            raise
        draft.replace(path)
        flush(path.parent)


def write_file(path: Path, content: bytes) -> None:
    _make_folder(path.parent)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def flush(folder: Path) -> None:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(mode=0o700)
        flush(folder.parent)
