"""What an object file's BTF says: the types of its variables, and what libbpf will patch."""

import struct
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

_INT, _POINTER, _ARRAY, _STRUCT, _UNION, _VARIABLE = 1, 2, 3, 4, 5, 14
_ALIASES = (8, 9, 10, 11, _VARIABLE)  # typedef, volatile, const and restrict
# For each kind of BTF type that has more words after its first three: how many, and for each item.
_MORE_WORDS = {
    _INT: (1, 0),
    _ARRAY: (3, 0),
    _STRUCT: (0, 3),
    _UNION: (0, 3),
    6: (0, 2),
    13: (0, 2),
    _VARIABLE: (1, 0),
    15: (0, 3),
    17: (1, 0),
    19: (0, 3),
}
_HEADER_WITH_PATCHES = 32  # bytes


class Member(NamedTuple):
    offset: int  # in bytes
    length: int  # of the array that it is, or points to


def members_of_variables(btf: bytes) -> dict[str, dict[str, Member]]:
    """The arrays in each variable that is a struct."""
    header, start, size = struct.unpack_from("<4xIII", btf)
    words = struct.unpack_from(f"<{size // 4}I", btf, header + start)
    types: list[tuple[int, ...]] = [(0, 0, 0)]
    at = 0
    while at < len(words):
        fixed, each = _MORE_WORDS.get(_kind(words[at : at + 2]), (0, 0))
        end = at + 3 + fixed + each * (words[at + 1] & 0xFFFF)
        types.append(words[at:end])
        at = end

    name_at = partial(_name_at, btf)

    def plain(found: tuple[int, ...]) -> tuple[int, ...]:
        return plain(types[found[2]]) if _kind(found) in (*_ALIASES, _POINTER) else found

    def arrays(members: tuple[int, ...]) -> dict[str, Member]:
        triples = zip(members[::3], members[1::3], members[2::3], strict=True)
        typed = ((name, plain(types[number]), bit) for name, number, bit in triples)
        return {name_at(n): Member(bit // 8, e[5]) for n, e, bit in typed if _kind(e) == _ARRAY}

    variables = ((each[0], plain(each)) for each in types if _kind(each) == _VARIABLE)
    return {name_at(name): arrays(each[3:]) for name, each in variables if _kind(each) == _STRUCT}


def patched_places(btf: bytes, extension: bytes) -> Iterator[tuple[str, int]]:
    """The section and offset of each instruction that is fitted to the running kernel (CO-RE)."""
    header, start, size = struct.unpack_from("<4xI16xII", extension)
    if header < _HEADER_WITH_PATCHES or not size:
        return
    (record,) = struct.unpack_from("<I", extension, header + start)
    at = header + start + 4
    while at < header + start + size:
        name, count = struct.unpack_from("<II", extension, at)
        first, at = at + 8, at + 8 + count * record
        for each in range(first, at, record):
            yield _name_at(btf, name), struct.unpack_from("<I", extension, each)[0]


def _name_at(btf: bytes, offset: int) -> str:
    start = offset + sum(struct.unpack_from("<4xI8xI", btf))
    return btf[start : btf.index(0, start)].decode()


def _kind(words: tuple[int, ...]) -> int:
    return words[1] >> 24 & 31
