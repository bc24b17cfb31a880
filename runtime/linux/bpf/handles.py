"""Kernel objects. Each closes its descriptor when the last reference to it goes."""

from __future__ import annotations

import errno
import mmap
import os
import struct
import weakref
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from xdpp.runtime.linux.bpf.library import checked, ffi, libbpf, options

HASH, ARRAY, PER_CPU_ARRAY, DEVICE_MAP, CPU_MAP = 1, 2, 6, 14, 16
_PER_CPU_TYPES = (5, PER_CPU_ARRAY)
_XDP, _ATTACH_XDP, _HAS_FRAGS = 6, 37, 1 << 5
_REPLACE, _BEFORE_ALL = 4, 8
_TCX = {"incoming": 46, "outgoing": 47}
_IF_PRESENT = 2
_BATCH = 8192
FIRST = bytes(4)  # the key of an array's first entry


class Handle:
    def __init__(self, fd: int) -> None:
        self.fd = checked(fd)
        self.close = weakref.finalize(self, os.close, fd)

    @classmethod
    def open(cls, pin: Path) -> Self:
        return cls(libbpf().bpf_obj_get(os.fsencode(pin)))

    def pin(self, path: Path) -> None:
        checked(libbpf().bpf_obj_pin(self.fd, os.fsencode(path)))

    @property
    def id(self) -> int:
        return int(self._info("4xI")[0])

    def _info(self, layout: str) -> tuple[int, ...]:
        info = bytearray(struct.calcsize(layout))
        size = ffi.new("u32 *", len(info))
        checked(libbpf().bpf_obj_get_info_by_fd(self.fd, ffi.from_buffer(info), size))
        return struct.unpack(layout, info)


class _Shape(NamedTuple):
    kind: int
    key_size: int
    value_size: int
    capacity: int


class Map(Handle):
    @staticmethod
    def create(kind: int, name: str, value_size: int, capacity: int, key_size: int = 4) -> Map:
        shape = key_size, value_size, capacity
        return Map(libbpf().bpf_map_create(kind, name.encode(), *shape, ffi.NULL))

    @staticmethod
    def holding(name: str, value: bytes) -> Map:
        """A new array of one entry."""
        created = Map.create(ARRAY, name, len(value), 1)
        created.put(FIRST, value)
        return created

    @cached_property
    def _shape(self) -> _Shape:
        """A per-CPU map's value is every CPU's, one after another."""
        shape = _Shape(*self._info("I4xIII"))
        cpus = checked(libbpf().libbpf_num_possible_cpus()) if shape.kind in _PER_CPU_TYPES else 1
        return shape._replace(value_size=shape.value_size * cpus)

    def get(self, key: bytes) -> bytes:
        value = bytearray(self._shape.value_size)
        checked(libbpf().bpf_map_lookup_elem(self.fd, key, ffi.from_buffer(value)))
        return bytes(value)

    def find(self, keys: Iterable[bytes]) -> Iterator[bytes | None]:
        """The value of each, if it has one."""
        look_up, value = libbpf().bpf_map_lookup_elem, bytearray(self._shape.value_size)
        buffer = ffi.from_buffer(value)
        for key in keys:
            result = look_up(self.fd, key, buffer)
            yield None if result == -errno.ENOENT or checked(result) else bytes(value)

    def put(self, key: bytes, value: bytes) -> None:
        assert (len(key), len(value)) == (self._shape.key_size, self._shape.value_size)
        checked(libbpf().bpf_map_update_elem(self.fd, key, value, 0))

    def update(self, items: dict[bytes, bytes]) -> None:
        keys, values = b"".join(items), b"".join(items.values())
        _, key_size, value_size, _ = self._shape
        assert (len(keys), len(values)) == (len(items) * key_size, len(items) * value_size)
        count = ffi.new("u32 *", len(items))
        checked(libbpf().bpf_map_update_batch(self.fd, keys, values, count, ffi.NULL))

    def delete(self, keys: Iterable[bytes]) -> None:
        """Of a hash table or a trie. A key that is not there is no error."""
        rest, size = memoryview(b"".join(keys)), self._shape.key_size
        while rest:
            count = ffi.new("u32 *", len(rest) // size)
            result = libbpf().bpf_map_delete_batch(self.fd, ffi.from_buffer(rest), count, ffi.NULL)
            if result != -errno.ENOENT:  # at which it stops
                checked(result)
            rest = rest[(count[0] + 1) * size :]

    def overwrite(self, keys: Iterable[bytes], value: bytes) -> None:
        """Only those keys that are there."""
        assert len(value) == self._shape.value_size
        for key in keys:
            result = libbpf().bpf_map_update_elem(self.fd, key, value, _IF_PRESENT)
            if result != -errno.ENOENT:
                checked(result)

    def items(self) -> Iterator[tuple[bytes, bytes]]:
        keys, values = self.contents()
        names = struct.iter_unpack(f"{self._shape.key_size}s", keys)
        held = struct.iter_unpack(f"{self._shape.value_size}s", values)
        return ((key, value) for (key,), (value,) in zip(names, held, strict=True))

    def contents(self) -> tuple[bytes, bytes]:
        """All the keys, and all their values."""
        _, key_size, value_size, capacity = self._shape
        batch = min(capacity, _BATCH)
        keys, values = bytearray(batch * key_size), bytearray(batch * value_size)
        buffers = ffi.from_buffer(keys), ffi.from_buffer(values)
        position, start, is_last = ffi.new("char[]", max(key_size, 8)), ffi.NULL, False
        found = bytearray(), bytearray()
        while not is_last:
            count = ffi.new("u32 *", batch)
            result = libbpf().bpf_map_lookup_batch(
                self.fd, start, position, *buffers, count, ffi.NULL
            )
            is_last, start = result == -errno.ENOENT or checked(result) < 0, position
            found[0].extend(keys[: count[0] * key_size])
            found[1].extend(values[: count[0] * value_size])
        return bytes(found[0]), bytes(found[1])

    @cached_property
    def memory(self) -> mmap.mmap:
        """The one entry of a mappable array, shared with the running program."""
        return mmap.mmap(self.fd, self._shape.value_size)


class Run(NamedTuple):
    action: int
    frame: bytes
    nanoseconds: int  # for each repeat


class Program(Handle):
    @staticmethod
    def assembled(name: str, code: bytes) -> Program:
        """Of the same kind as a policy's, so that it may tail-call one."""
        kind = options("load", attach_type=_ATTACH_XDP, flags=_HAS_FRAGS)
        count, licence = len(code) // 8, b"Dual MIT/GPL"
        return Program(libbpf().bpf_prog_load(_XDP, name.encode(), licence, code, count, kind))

    @staticmethod
    def by_id(program_id: int) -> Program:
        return Program(libbpf().bpf_prog_get_fd_by_id(program_id))

    @property
    def name(self) -> str:
        return bytes(self._info("64x16B")).rstrip(b"\0").decode(errors="replace")

    def run(self, frame: bytes, repeat: int = 1, *, split: int | None = None) -> Run:
        """Runs on one frame, which goes nowhere whatever the verdict.

        Its first buffer ends at `split`, or sooner if that is past a page. Older kernels
        refuse a split, with EINVAL.
        """
        given, result = ffi.from_buffer(frame), ffi.new("char[]", len(frame) + 256)
        run = options("run", data_in=given, size_in=len(frame), repeat=repeat)
        run.data_out, run.size_out = result, len(result)
        context = ffi.new("u32[6]", [0, split or 0])  # `struct xdp_md`
        if split is not None:
            run.context_in, run.context_size_in = context, ffi.sizeof(context)
        checked(libbpf().bpf_prog_test_run_opts(self.fd, run))
        return Run(run.result, bytes(ffi.buffer(result, run.size_out)), run.duration)


class Link(Handle):
    @staticmethod
    def attach(program: Program, ifindex: int, flags: int) -> Link:
        how = options("link", flags=flags)
        return Link(libbpf().bpf_link_create(program.fd, ifindex, _ATTACH_XDP, how))

    @staticmethod
    def first_in_tcx(program: Program, ifindex: int, direction: str) -> Link:
        how = options("link", flags=_BEFORE_ALL)
        return Link(libbpf().bpf_link_create(program.fd, ifindex, _TCX[direction], how))

    @staticmethod
    def trace(program: Program) -> Link:
        """To the tracepoint that the program's section names."""
        return Link(libbpf().bpf_raw_tracepoint_open(ffi.NULL, program.fd))

    @property
    def program_id(self) -> int:
        return self._info("8xI")[0]

    @property
    def ifindex(self) -> int:
        """Zero once detached, or once the interface is gone."""
        return self._info("16xI")[0]

    def replace(self, old: Program, new: Program) -> None:
        """With no moment between the two. Fails unless `old` is what runs."""
        update = options("update", flags=_REPLACE, old_program=old.fd)
        checked(libbpf().bpf_link_update(self.fd, new.fd, update))

    def detach(self) -> None:
        checked(libbpf().bpf_link_detach(self.fd))


def attached_programs(ifindex: int) -> dict[str, int]:
    """The id of each XDP program on the interface, by mode."""
    query = options("query")
    checked(libbpf().bpf_xdp_query(ifindex, 0, query))
    found = {mode: getattr(query, mode) for mode in ("native", "generic", "offloaded")}
    return {mode: program_id for mode, program_id in found.items() if program_id}


def has_tcx(ifindex: int) -> bool:
    """Linux has those hooks from 6.6 on."""
    flags, count = ffi.new("u32 *"), ffi.new("u32 *")
    return bool(libbpf().bpf_prog_query(ifindex, _TCX["outgoing"], 0, flags, ffi.NULL, count) == 0)


def pin_all(folder: Path, handles: Mapping[str, Handle]) -> None:
    folder.mkdir(parents=True)
    for name, each in handles.items():
        each.pin(folder / name)
