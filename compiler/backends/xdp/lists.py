"""Keeps what a list file holds out of the C, so that a changed list needs no run of clang.

The C has every form of lookup that the list could get, with its sizes and places as parameters.
`link` writes those into the object file, and the verifier then removes the forms that are unused.
"""

import struct
from collections.abc import Iterable
from io import BytesIO
from typing import NamedTuple

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from xdpp.artifact.tables.table import Array, Lookup
from xdpp.model.conditions import In, walk
from xdpp.model.policy import Rule
from xdpp.model.prefix import Family

MOST_LISTS = 31  # for a family; more are quicker in a classifier
WEIGHTS = {Family.IPV4: 80, Family.IPV6: 160}  # of all the forms together

_LABEL = "xdpp_parameter_"  # as in lists.h
_IMMEDIATE, _SECTION_SIZE = 4, 32  # where they are in an instruction, and in a section's header


class _Form(NamedTuple):
    function: str
    arrays: int
    constants: int
    fixed: tuple[int, ...] = ()  # a last few, for which it is compiled


_DEEPEST_TREE = 9
_FORMS = {
    Family.IPV4: [
        _Form("in_blocks", 2, 1),
        _Form("in_pieces", 1, 1),
        _Form("rank_in_sorted_edges", 2, 4),
        _Form("rank_in_zones", 3, 4),
    ],
    Family.IPV6: [_Form("rank_in_tree", 1, 2, (is_wide, _DEEPEST_TREE)) for is_wide in (0, 1)],
}


def list_tests(rules: Iterable[Rule]) -> frozenset[In]:
    """Those of one family that are to have parameters."""
    tests = (each for rule in rules for each in walk(rule.condition) if isinstance(each, In))
    found = frozenset(each for each in tests if each.is_list)
    return found if len(found) <= MOST_LISTS else frozenset()


class Lists:
    def __init__(self) -> None:
        self.parameters: list[int] = []
        self.arrays: list[Array] = []

    def lookups(
        self, family: Family, lookups: Iterable[Lookup], *, only_rank: bool = False
    ) -> list[str]:
        """The C for each form. It gives zero unless the form is in use."""
        calls, lookups = [], list(lookups)
        for form in _FORMS[family]:
            gives_rank = form.function.startswith("rank")
            if only_rank and not gives_rank:
                continue
            own = next((each for each in lookups if _has_form(each, form)), None)
            parts = [self.number(own is not None)]
            parts += (self.place(own.arrays[n] if own else None) for n in range(form.arrays))
            parts += (self.number(own.constants[n] if own else 0) for n in range(form.constants))
            is_used, *arguments = *parts, *map(str, form.fixed)
            call = f"{form.function}(value, {', '.join(arguments)})"
            calls.append(f"({is_used} ? {call}{' & 1' * (gives_rank and not only_rank)} : 0)")
        return calls

    def number(self, value: int) -> str:
        self.parameters.append(value)
        return f"PARAMETER({len(self.parameters) - 1})"

    def place(self, array: Array | None) -> str:
        start = sum(len(each.data) for each in self.arrays)
        self.arrays += filter(None, [array])
        return f"IN_LISTS({self.number(start)})"


def _has_form(lookup: Lookup, form: _Form) -> bool:
    """The last of the fixed constants is only a limit."""
    return (lookup.function, lookup.constants[form.constants : -1]) == (
        form.function,
        form.fixed[:-1],
    )


def link(object_file: bytes, parameters: list[int], table_bytes: int) -> bytes:
    """It may have been linked before."""
    elf, linked = ELFFile(BytesIO(object_file)), bytearray(object_file)
    symbols = elf.get_section_by_name(".symtab")
    assert isinstance(symbols, SymbolTableSection)
    starts = [section["sh_offset"] for section in elf.iter_sections()]
    for symbol in symbols.iter_symbols():
        if symbol.name.startswith(_LABEL):
            number = int(symbol.name.removeprefix(_LABEL).partition("_")[0])
            place = starts[symbol["st_shndx"]] + symbol["st_value"] + _IMMEDIATE
            struct.pack_into("<i", linked, place, parameters[number])
    header = elf["e_shoff"] + elf.get_section_index(".bss") * elf["e_shentsize"]
    struct.pack_into("<Q", linked, header + _SECTION_SIZE, table_bytes)
    return bytes(linked)
