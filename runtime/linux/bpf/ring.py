"""Reads a BPF ring buffer."""

import errno
from typing import Any

from xdpp.runtime.linux.bpf.handles import Map
from xdpp.runtime.linux.bpf.library import checked, ffi, libbpf


class RingReader:
    def __init__(self, ring: Map) -> None:
        self.ring = ring
        records: list[bytes] = []

        @ffi.callback("int(void *, void *, size_t)")
        def keep(_context: Any, data: Any, size: int) -> int:
            records.append(bytes(ffi.buffer(data, size)))
            return 0

        self._records, self._keep = records, keep
        reader = libbpf().ring_buffer__new(ring.fd, keep, ffi.NULL, ffi.NULL)
        checked(0 if reader else -ffi.errno)
        self._reader = ffi.gc(reader, libbpf().ring_buffer__free)

    def read(self, wait_milliseconds: int) -> list[bytes]:
        if (result := libbpf().ring_buffer__poll(self._reader, wait_milliseconds)) != -errno.EINTR:
            checked(result)
        records, self._records[:] = self._records[:], []
        return records
