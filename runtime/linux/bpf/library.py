"""Opens libbpf 1.x. Its declarations come ready parsed, which spares each command 50 ms."""

import os
import resource
from functools import cache
from typing import Any

from xdpp.common.errors import XdppError
from xdpp.common.lazy import ctypes_util
from xdpp.runtime.linux.bpf.generated import ffi as ffi

_WARNING = 0
_DESCRIPTORS = 8192

warnings: list[str] = []  # what libbpf would have printed


@cache
def libbpf() -> Any:
    for name in ("libbpf.so.1", None):
        try:
            library: Any = ffi.dlopen(name or ctypes_util.find_library("bpf") or "libbpf.so")
            library.bpf_xdp_query  # noqa: B018 - missing from old versions
        except (OSError, AttributeError):
            continue
        library.libbpf_set_print(_keep_warning)
        _allow_many_descriptors()
        return library
    raise XdppError("libbpf 1.x is not installed", "install it: `apt install libbpf1`")


def _allow_many_descriptors() -> None:
    """Two policies with many sets hold more maps than the usual limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _DESCRIPTORS)), hard))


def checked(result: int) -> int:
    """libbpf returns a negative errno."""
    if result < 0:
        raise OSError(-result, os.strerror(-result))
    return result


def options(kind: str, **values: Any) -> Any:
    name = f"struct {kind}_options"
    return ffi.new(f"{name} *", {"sz": ffi.sizeof(name), **values})


@ffi.callback("int(int, const char *, void *)")
def _keep_warning(level: int, template: Any, arguments: Any) -> int:
    if level == _WARNING:
        line = ffi.new("char[]", 512)
        libbpf().vsnprintf(line, len(line), template, arguments)
        warnings.append(text_of(line).strip())
    return 0


def text_of(pointer: Any) -> str:
    data = ffi.string(pointer)
    return data.decode(errors="replace") if isinstance(data, bytes) else data
