"""Measures the functions of an object file, as the verifier will."""

import struct
from dataclasses import dataclass, field
from io import BytesIO
from itertools import pairwise

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

_INSTRUCTION = struct.Struct("<BBhi")
_LOAD, _STORE, _STORE_REGISTER = 1, 2, 3
_COPY, _ADD, _CALL, _ADDRESS_OF = 0xBF, 0x07, 0x85, 0x18
_FRAME_POINTER, _OWN_FUNCTION, _FRAME_UNIT = 10, 1, 32


@dataclass
class Function:
    length: int  # in instructions
    frame: int  # bytes of stack
    callees: set[str] = field(default_factory=set)


def functions_of(object_file: bytes) -> dict[str, Function]:
    elf = ELFFile(BytesIO(object_file))
    table = elf.get_section_by_name(".symtab")
    assert isinstance(table, SymbolTableSection)
    symbols = list(table.iter_symbols())
    own = [each for each in symbols if each["st_info"]["type"] == "STT_FUNC"]
    names = {(each["st_shndx"], each["st_value"]): each.name for each in own}
    sections = {index: elf.get_section(index).data() for index, _ in names}
    links = {
        (section["sh_info"], each["r_offset"]): symbols[each["r_info_sym"]]
        for section in elf.iter_sections()
        if isinstance(section, RelocationSection) and section["sh_info"] in sections
        for each in section.iter_relocations()
    }
    found = {}
    for symbol in own:
        index, start = symbol["st_shndx"], symbol["st_value"]
        code = list(_INSTRUCTION.iter_unpack(sections[index][start : start + symbol["st_size"]]))
        found[symbol.name] = function = Function(len(code), _frame(code))
        for number, (operation, registers, _, value) in enumerate(code):
            is_call = operation == _CALL and registers >> 4 == _OWN_FUNCTION
            if is_call or operation == _ADDRESS_OF:  # which is how bpf_loop gets its step
                place = start + 8 * number
                link = links.get((index, place))
                base = (link["st_shndx"], link["st_value"]) if link else (index, place)
                target = base[0], base[1] + (8 * (value + 1) if is_call else value)
                if (link or is_call) and target in names:
                    function.callees.add(names[target])
    return found


def deepest_stack(functions: dict[str, Function], name: str) -> int:
    """Of that function and the calls below it. Linux 6.1 rounds each frame up."""
    own = -(-max(functions[name].frame, 1) // _FRAME_UNIT) * _FRAME_UNIT
    return own + max([0, *(deepest_stack(functions, each) for each in functions[name].callees)])


def deepest_calls(functions: dict[str, Function], name: str) -> int:
    return 1 + max([0, *(deepest_calls(functions, each) for each in functions[name].callees)])


def _frame(code: list[tuple[int, int, int, int]]) -> int:
    lowest = 0
    for (operation, registers, offset, _), (following, _, _, added) in pairwise(code):
        source, target = divmod(registers, 16)
        bases = {_LOAD: source, _STORE: target, _STORE_REGISTER: target}
        if source == _FRAME_POINTER and (operation, following) == (_COPY, _ADD):
            lowest = min(lowest, added)
        elif bases.get(operation & 7) == _FRAME_POINTER:
            lowest = min(lowest, offset)
    return -lowest
