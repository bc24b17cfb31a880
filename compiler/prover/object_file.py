"""Reads an object file as libbpf does: its code, with each reference resolved, and its maps."""

import struct
from io import BytesIO
from typing import Any, NamedTuple

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from xdpp.compiler.prover.btf import members_of_variables, patched_places
from xdpp.compiler.prover.undecided import Undecided

ENTRY = "xdpp"
WIDE_LOAD, CALL, OWN_FUNCTION = 0x18, 0x85, 1

_INSTRUCTION = struct.Struct("<BBhi")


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
    patched: set[int]  # the places whose number or offset libbpf takes from the running kernel


class MapShape(NamedTuple):
    kind: int
    entries: int


class ObjectFile:
    def __init__(self, content: bytes) -> None:
        try:
            self._read(ELFFile(BytesIO(content)))
        except MemoryError:
            raise
        except Exception as failure:  # pyelftools raises every kind
            raise Undecided("the object file is damaged, or is not one of xdpp's") from failure

    def _read(self, elf: ELFFile) -> None:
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
        btf, extension = (
            next(e for e in sections if e.name == name).data() for name in (".BTF", ".BTF.ext")
        )
        patches = list(patched_places(btf, extension))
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
            patched = {(at - start) // 8 for where, at in patches if where == section}
            self.functions[section, start] = Function(name, code, patched)
        (self.entry,) = (each for each in self.functions.values() if each.name == ENTRY)
        self.map_names = {
            each.offset: each.symbol
            for each in map(place, symbols)
            if each.section == ".maps" and each.symbol
        }
        arrays = members_of_variables(btf)
        # A map's members point to arrays, and an array's length is a setting.
        self.maps = {
            name: MapShape(arrays[name]["type"].length, arrays[name]["max_entries"].length)
            for name in self.map_names.values()
        }
        self.tables = arrays.get("tables", {})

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
