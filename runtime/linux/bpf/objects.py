"""Loads an object file into the kernel."""

import errno
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from typing import Any

from xdpp.common.errors import XdppError
from xdpp.runtime.linux.bpf import library
from xdpp.runtime.linux.bpf.features import check_kernel
from xdpp.runtime.linux.bpf.handles import Map, Program
from xdpp.runtime.linux.bpf.library import checked, ffi, libbpf, options, text_of

_LOG_BYTES = 2**24


class VerifierError(XdppError):
    """The kernel read the program, and refused it."""


def load_programs(
    object_file: bytes, data: Mapping[str, bytes], shared: Mapping[str, Map]
) -> tuple[dict[str, Program], dict[str, Map]]:
    """`data` fills sections of global variables, and `shared` stands in for maps of those names."""
    lib, log = libbpf(), ffi.new("char[]", _LOG_BYTES)
    library.warnings.clear()
    opening = options("open", log=log, log_size=len(log))
    opened = lib.bpf_object__open_mem(object_file, len(object_file), opening)
    if not opened:
        raise XdppError(_with_warning("libbpf cannot read the object file"), "compile it again")
    try:
        for section, content in data.items():
            if not (found := lib.bpf_object__find_map_by_name(opened, section.encode())):
                raise XdppError(f"the object file has no `{section}`", "compile it again")
            checked(lib.bpf_map__set_initial_value(found, content, len(content)))
        maps = dict(_maps(opened))
        for name in shared.keys() & maps.keys():
            checked(lib.bpf_map__reuse_fd(maps[name], shared[name].fd))
        checked(lib.bpf_object__load(opened))
        loaded = {name: Map(os.dup(lib.bpf_map__fd(each))) for name, each in maps.items()}
        return dict(_programs(opened)), loaded
    except OSError as failure:
        check_kernel(object_file)
        raise _explain(failure, text_of(log)) from failure
    finally:
        lib.bpf_object__close(opened)


def _maps(opened: Any) -> Iterator[tuple[str, Any]]:
    """Those that the C declares, and each section `.data.NAME`; libbpf's own have other dots."""
    each = ffi.NULL
    while each := libbpf().bpf_object__next_map(opened, each):
        if "." not in (name := text_of(libbpf().bpf_map__name(each)).removeprefix(".data.")):
            yield name, each


def _programs(opened: Any) -> Iterator[tuple[str, Program]]:
    lib, each = libbpf(), ffi.NULL
    while each := lib.bpf_object__next_program(opened, each):
        yield text_of(lib.bpf_program__name(each)), Program(os.dup(lib.bpf_program__fd(each)))


def _explain(failure: OSError, log: str) -> XdppError:
    if failure.errno == errno.EPERM:
        hint = "run as root, or with CAP_BPF, CAP_PERFMON and CAP_NET_ADMIN"
        return XdppError("the kernel does not let this process load BPF programs", hint)
    if failure.errno == errno.ENOMEM:
        hint = "lower `track` and `size` in the policy, or raise the memory limit"
        return XdppError("the kernel has no memory for the program's tables", hint)
    if re.search("kernel function|kfunc", log[-1000:]):
        hint = "`modprobe nf_conntrack`, on a kernel with CONFIG_DEBUG_INFO_BTF_MODULES"
        return XdppError("`synproxy` cannot ask this kernel's conntrack from XDP", hint)
    if not log:
        hint = "the kernel needs CONFIG_BPF_SYSCALL and, for `syncookie`, CONFIG_DEBUG_INFO_BTF"
        return XdppError(_with_warning(f"cannot load the program: {failure.strerror}"), hint)
    with tempfile.NamedTemporaryFile(
        "w", prefix="xdpp-verifier-", suffix=".log", delete=False
    ) as kept:
        kept.write(log)
    ending = "\n".join(f"    {line}" for line in log.splitlines()[-4:])
    hint = f"this is a bug in xdpp; report it with the policy and {kept.name}"
    return VerifierError(f"the kernel's verifier refused the program:\n{ending}", hint)


def _with_warning(message: str) -> str:
    return f"{message} ({library.warnings[0]})" if library.warnings else message
