"""Reads an object file as libbpf does: its code, with each reference resolved, and its maps."""

import struct
from io import BytesIO
from typing import Any, NamedTuple

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from xdpp.compiler.prover.undecided import Undecided

ENTRY = "xdpp"
WIDE_LOAD, CALL, OWN_FUNCTION = 0x18, 0x85, 1

_INSTRUCTION = struct.Struct("<BBhi")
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


class Reference(NamedTuple):
    section: str  # empty for a function of the kernel's
    offset: int
    symbol: str


class Instruction(NamedTuple):
    code: int
    target: int
    source: int
    offset: int
    value: int
    reference: Reference | None


class Function(NamedTuple):
    name: str
    code: list[Instruction]


class MapShape(NamedTuple):
    kind: int
    entries: int


class ObjectFile:
    def __init__(self, content: bytes) -> None:
        elf = ELFFile(BytesIO(content))
        sections = list(elf.iter_sections())
        table = elf.get_section_by_name(".symtab")
        assert isinstance(table, SymbolTableSection)
        symbols = list(table.iter_symbols())

        def place(symbol: Any) -> Reference:
            index = symbol["st_shndx"]
            section = sections[index].name if isinstance(index, int) else ""
            return Reference(section, symbol["st_value"], symbol.name)

        links = {
            (sections[section["sh_info"]].name, each["r_offset"]): place(
                symbols[each["r_info_sym"]]
            )
            for section in sections
            if isinstance(section, RelocationSection)
            and sections[section["sh_info"]]["sh_flags"] & 4
            for each in section.iter_relocations()
        }
        self.constants = {e.name: e.data() for e in sections if e.name.startswith(".rodata")}
        self.functions: dict[tuple[str, int], Function] = {}
        for symbol in (each for each in symbols if each["st_info"]["type"] == "STT_FUNC"):
            section, start, name = place(symbol)
            text = sections[symbol["st_shndx"]].data()[start : start + symbol["st_size"]]
            code = [
                _resolved(Reference(section, at, ""), fields, links.get((section, at)))
                for at, fields in zip(
                    range(start, 2**31, 8), _INSTRUCTION.iter_unpack(text), strict=False
                )
            ]
            self.functions[section, start] = Function(name, code)
        (self.entry,) = (each for each in self.functions.values() if each.name == ENTRY)
        maps = {
            each.offset: each.symbol
            for each in map(place, symbols)
            if each.section == ".maps" and each.symbol
        }
        self.map_names = maps
        self.maps = _map_shapes(
            next(e for e in sections if e.name == ".BTF").data(), set(maps.values())
        )

    def function_at(self, reference: Reference) -> Function:
        if not (found := self.functions.get(reference[:2])):
            raise Undecided("a call leads into the middle of a function")
        return found


def _resolved(here: Reference, fields: tuple[int, ...], link: Reference | None) -> Instruction:
    code, registers, offset, value = fields
    source, target = divmod(registers, 16)
    if code == CALL and source == OWN_FUNCTION:
        link = (link or here)._replace(offset=(link or here).offset + 8 * (value + 1))
    elif link and link.section != ".maps":
        link = link._replace(offset=link.offset + value)
    return Instruction(code, target, source, offset, value, link)


def _map_shapes(btf: bytes, names: set[str]) -> dict[str, MapShape]:
    """A map is a variable whose members point to arrays, and an array's length is a setting."""
    header, start, size, strings = struct.unpack_from("<4xIIII", btf)
    words = struct.unpack_from(f"<{size // 4}I", btf, header + start)
    types: list[tuple[int, ...]] = [(0, 0, 0)]
    at = 0
    while at < len(words):
        fixed, each = _MORE_WORDS.get(words[at + 1] >> 24 & 31, (0, 0))
        end = at + 3 + fixed + each * (words[at + 1] & 0xFFFF)
        types.append(words[at:end])
        at = end

    def name_at(offset: int) -> str:
        return btf[header + strings + offset : btf.index(0, header + strings + offset)].decode()

    def plain(found: tuple[int, ...]) -> tuple[int, ...]:
        return plain(types[found[2]]) if found[1] >> 24 & 31 in (*_ALIASES, _POINTER) else found

    shapes = {}
    for found in types:
        if found[1] >> 24 & 31 == _VARIABLE and (name := name_at(found[0])) in names:
            members = plain(found)[3:]
            settings = {
                name_at(n): plain(types[t])
                for n, t in zip(members[::3], members[1::3], strict=True)
            }
            shapes[name] = MapShape(*(settings[each][5] for each in ("type", "max_entries")))
    return shapes
