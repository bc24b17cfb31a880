"""Network namespaces, locks, and the type of a file system."""

import _socket
import fcntl
import os
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from xdpp.common.lazy import ctypes

_NEW_NETWORK = 0x40000000
_NAMESPACE_COOKIE = 71
_OWN_NETWORK = "/proc/thread-self/ns/net"


class NetworkNamespace:
    """A new, empty one. It lasts as long as this object, or a socket or process in it."""

    def __init__(self) -> None:
        with _returning():
            _checked(_libc().unshare(_NEW_NETWORK))
            self.fd = os.open(_OWN_NETWORK, os.O_RDONLY)
        self.close = weakref.finalize(self, os.close, self.fd)

    @property
    def path(self) -> str:
        return f"/proc/{os.getpid()}/fd/{self.fd}"

    @contextmanager
    def entered(self) -> Iterator[None]:
        """For this thread, and the sockets and processes that it makes meanwhile."""
        with _returning():
            _checked(_libc().setns(self.fd, _NEW_NETWORK))
            yield


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """The kernel lets go of the lock however this process ends."""
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def namespace_cookie() -> int:
    """Names this network namespace until the machine restarts."""
    with closing(_socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)) as handle:
        cookie = handle.getsockopt(_socket.SOL_SOCKET, _NAMESPACE_COOKIE, 8)
    return int.from_bytes(cookie, "little")


def file_system_type(path: Path) -> int:
    answer = (ctypes.c_ulong * 32)()
    _checked(_libc().statfs(os.fsencode(path), answer))
    return int(answer[0]) & 0xFFFFFFFF


@contextmanager
def _returning() -> Iterator[None]:
    home = os.open(_OWN_NETWORK, os.O_RDONLY)
    try:
        yield
    finally:
        try:
            if not os.path.samestat(os.fstat(home), os.stat(_OWN_NETWORK)):
                _checked(_libc().setns(home, _NEW_NETWORK))
        finally:
            os.close(home)


@cache
def _libc() -> Any:
    return ctypes.CDLL(None, use_errno=True)


def _checked(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
