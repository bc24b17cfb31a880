"""Asks the kernel for what a program needs. Its version says little, since vendors backport."""

import errno
import struct
from collections.abc import Iterator

from xdpp.common.errors import XdppError
from xdpp.runtime.linux.bpf.handles import Program
from xdpp.runtime.linux.bpf.library import ffi, libbpf

PASS_EVERYTHING = struct.pack("=BxxxiB7x", 0xB7, 2, 0x95)  # r0 = XDP_PASS; exit

_XDP, _EXECUTABLE = 6, 4
_CALL_HELPER = 0x0085  # the operation, and no registers
_HELPER_NAMES = {  # of those that a kernel with XDP may lack
    69: "bpf_fib_lookup",
    85: "bpf_sk_lookup_udp",
    86: "bpf_sk_release",
    99: "bpf_skc_lookup_tcp",
    100: "bpf_tcp_check_syncookie",
    110: "bpf_tcp_gen_syncookie",
    118: "bpf_jiffies64",
    131: "bpf_ringbuf_reserve",
    132: "bpf_ringbuf_submit",
    137: "bpf_skc_to_tcp_sock",
    160: "bpf_ktime_get_coarse_ns",
    181: "bpf_loop",
    188: "bpf_xdp_get_buff_len",
    189: "bpf_xdp_load_bytes",
    190: "bpf_xdp_store_bytes",
    204: "bpf_tcp_raw_gen_syncookie_ipv4",
    205: "bpf_tcp_raw_gen_syncookie_ipv6",
    206: "bpf_tcp_raw_check_syncookie_ipv4",
    207: "bpf_tcp_raw_check_syncookie_ipv6",
}
_ELSEWHERE = "boot a kernel that has it, such as Debian 12's, or use `--mode iptables`"


def check_kernel(object_file: bytes | None) -> None:
    """Raises if it would load no program of xdpp's, or not this one. Nothing is attached."""
    try:
        Program.assembled("xdpp_probe", PASS_EVERYTHING)
    except OSError as failure:
        raise _refusal(failure) from failure
    missing = [
        _HELPER_NAMES.get(number, f"number {number}")
        for number in sorted(set(_helpers(object_file or b"")))
        if libbpf().libbpf_probe_bpf_helper(_XDP, number, ffi.NULL) == 0
    ]
    if missing:
        message = f"this kernel lacks a BPF helper that the program calls: {', '.join(missing)}"
        raise XdppError(message, _ELSEWHERE)


def _refusal(failure: OSError) -> XdppError:
    if failure.errno == errno.EPERM:
        hint = (
            "run as the host's root, or with CAP_BPF, CAP_PERFMON and CAP_NET_ADMIN; "
            "in a container, also allow `bpf` in seccomp"
        )
        return XdppError("the kernel does not let this process load BPF programs", hint)
    if failure.errno == errno.EINVAL and libbpf().libbpf_probe_bpf_prog_type(_XDP, ffi.NULL) == 1:
        return XdppError("this kernel lacks multi-buffer XDP (`xdp.frags`)", _ELSEWHERE)
    message = f"this kernel cannot load even an empty XDP program ({failure.strerror})"
    return XdppError(message, "boot a kernel with CONFIG_BPF_SYSCALL, or use `--mode iptables`")


def _helpers(elf: bytes) -> Iterator[int]:
    """Every apply comes here, and importing an ELF library would take longer than the probes."""
    table, entry_size, count = struct.unpack_from("<40xQ10xHH", elf) if elf else (0, 0, 0)
    for index in range(count):
        flags, start, size = struct.unpack_from("<8xQ8xQQ", elf, table + index * entry_size)
        if flags & _EXECUTABLE:
            code = struct.iter_unpack("<H2xi", elf[start : start + size])
            yield from (number for operation, number in code if operation == _CALL_HELPER)
