"""Lays out the dynamic sets."""

from collections import defaultdict
from typing import NamedTuple

from xdpp.artifact.set_layout import IndexShape, bits_for
from xdpp.artifact.xdp import MapLayout
from xdpp.compiler.backends.xdp.code import Identifiers
from xdpp.model.policy import DynamicSet, Policy, Remember
from xdpp.model.prefix import FAMILIES, Family

_FEW = 8
_BUCKET_BYTES, _ENTRY_BYTES = 16, 104  # in the kernel's hash table; about as much in its trie


class SetLayout(NamedTuple):
    declared: DynamicSet
    name: str
    number: int
    lengths: dict[Family, list[int]]  # of the prefixes that the packet path adds

    @property
    def bits(self) -> int:
        return bits_for(self.declared.size)

    @property
    def size_in_bytes(self) -> int:
        """When the operator has filled it."""
        shape = IndexShape(self.bits)
        return shape.size + _BUCKET_BYTES * shape.most_stored + _ENTRY_BYTES * self.declared.size


class Group(NamedTuple):
    """Sets that share their code."""

    name: str
    shape: IndexShape
    members: list[SetLayout]


class DynamicSets(NamedTuple):
    all: list[SetLayout]

    @property
    def are_few(self) -> bool:
        """Each then has code of its own, which names its maps."""
        return len(self.all) <= _FEW

    @property
    def groups(self) -> list[Group]:
        members = defaultdict(list)
        for each in self.all:
            members[self._group_of(each)].append(each)
        return [Group(name, IndexShape(own[0].bits), own) for name, own in members.items()]

    @property
    def maps(self) -> list[MapLayout]:
        return [
            MapLayout(
                *(each.declared.name, each.declared.size, each.name, each.bits + 1),
                {family.keyword: own for family, own in each.lengths.items()},
                group=self._group_of(each),
                number=each.number,
            )
            for each in self.all
        ]

    def _group_of(self, each: SetLayout) -> str:
        return each.name if self.are_few else f"{2**each.bits}"  # no set's name starts with a digit


def lay_out_sets(policy: Policy, names: Identifiers) -> DynamicSets:
    keys = defaultdict(set)
    for rule in policy.rules:
        if isinstance(rule.action, Remember):
            keys[rule.action.set_name].add(rule.action.key)
    layouts = []
    for number, (name, declared) in enumerate(policy.dynamic_sets.items()):
        lengths = {each: sorted({key.length(each) for key in keys[name]}) for each in FAMILIES}
        layouts.append(SetLayout(declared, names.of(name), number, lengths))
    return DynamicSets(layouts)
