"""Joins the pieces into one C file."""

import textwrap
from dataclasses import dataclass
from importlib import resources
from importlib.resources.abc import Traversable

import jinja2

from xdpp.artifact.xdp import ExchangeLayout
from xdpp.compiler.backends.xdp.dynamic_sets import DynamicSets, lay_out_sets
from xdpp.compiler.backends.xdp.rules import Filter, translate_filter
from xdpp.compiler.backends.xdp.searches import Searcher
from xdpp.compiler.backends.xdp.unit import Unit
from xdpp.model.policy import MALFORMED, NON_IP
from xdpp.model.prefix import FAMILIES
from xdpp.model.program import Program

_HEADER_ORDER = """
    tables lists classifier walk tcp_options search meters events listed dynamic_writes
    sockets cookies synproxy replies
"""
_DEEP_HEADERS = {"replies", "search", "synproxy"}
_LONGEST_COMMENT = 600
_MOST_INLINED_METERS = 4  # a call costs up to 10 ns where returns are hardened against Spectre


def _read(folder: Traversable, suffix: str) -> dict[str, bytes]:
    files = sorted((each for each in folder.iterdir() if each.name.endswith(suffix)), key=str)
    return {each.name: each.read_bytes() for each in files}


# Read with the code, so that an upgrade under `xdpp run` cannot pair it with another version's C.
_TEMPLATES = _read(resources.files("xdpp.templates"), ".j2")
_HEADERS = _read(resources.files("xdpp.templates") / "include", ".h")


@dataclass(frozen=True)
class XdpSource:
    program: Program
    filters: list[Filter]
    unit: Unit
    sets: DynamicSets
    searchers: list[Searcher]

    @property
    def tables(self) -> bytes:
        return b"".join(self.unit.table_parts)

    @property
    def exchanges(self) -> ExchangeLayout | None:
        track = self.program.policy.exchanges.size
        return ExchangeLayout.for_tracking(track) if "replies" in self.unit.headers else None

    def render(self) -> str:
        unit, policy = self.unit, self.program.policy
        shared = [each.name.upper() for each in unit.predicates if each.is_shared]
        inlines_meters = len(unit.keyed_calls) <= _MOST_INLINED_METERS
        return _template("program.c.j2").render(
            policy=policy,
            unit=unit,
            targets=unit.targets,
            filters=self.filters,
            sets=self.sets,
            searchers=self.searchers,
            malformed=unit.rule_constant(MALFORMED),
            non_ip=unit.rule_constant(NON_IP),
            rule_constants=self._rule_constants(),
            shared=shared,
            exchanges=self.exchanges,
            classifier_linkage="INLINE" if self._has_stack_to_spare() else "VERIFIED_ONCE",
            meter_linkage="INLINE" if inlines_meters else "VERIFIED_ONCE",
            headers=[each for each in _HEADER_ORDER.split() if each in unit.headers],
            table_kinds=sorted({(len(each.key), each.kind) for each in unit.keyed_meters}),
        )

    def _rule_constants(self) -> list[str]:
        """Of the rules that the C names. One has its number only after a gap."""
        names, named = self.program.policy.counter_names, self.unit.named_rules
        constants, follows = [], True
        for number, name in enumerate(names):
            if name in named:
                constants.append(self.unit.rule_constant(name) + f" = {number}" * (not follows))
            follows = name in named
        return [*constants, "NUMBER_OF_RULES" + f" = {len(names)}" * (not follows)]

    def _has_stack_to_spare(self) -> bool:
        """Whether the main function calls nothing that needs much of it."""
        unit = self.unit
        loops = any(named.classifier.kind != "classify" for named in unit.classifiers)
        has_chunks = any(each.chunks for each in self.filters)
        needs_much = unit.regions or unit.targets.rules or _DEEP_HEADERS & unit.headers
        return not (loops or has_chunks or needs_much)


def translate(program: Program, *, may_walk: bool = True) -> XdpSource:
    unit, policy = Unit(), program.policy
    # Names are handed out in the order written, so that the optimizer cannot change them.
    for name in policy.counter_names:
        unit.rule_names.of(name)
    sets = lay_out_sets(policy, unit.set_names)
    filters = [translate_filter(program, family, unit, may_walk=may_walk) for family in FAMILIES]
    unit.headers |= {"listed", "dynamic_writes"} if sets.all else set()
    unit.headers |= {"sockets"} if unit.established else set()
    searchers = unit.searches.build()
    unit.arrays += ((each.name, array) for each in searchers for array in each.arrays)
    return XdpSource(program, filters, unit, sets, searchers)


def fixed_headers() -> dict[str, bytes]:
    """By the path that the C includes them under."""
    return {f"include/{name}": content for name, content in _HEADERS.items()}


def tracer_source() -> bytes:
    """The C that counts redirects from the kernel's tracepoints."""
    return _template("tracer.c.j2").render().encode()


def relay_source() -> bytes:
    return _template("relay.c.j2").render().encode()


def watchers_source(exchanges: ExchangeLayout) -> bytes:
    return _template("watchers.c.j2").render(exchanges=exchanges).encode()


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: _TEMPLATES[name].decode()),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["comment"] = _comment
    return environment.get_template(name)


def _comment(text: str, indent: str = "") -> str:
    """Line comments that no text can escape from: printable ASCII, with no backslash."""
    safe = "".join(char if " " <= char <= "~" and char != "\\" else "?" for char in text)
    if len(safe) > _LONGEST_COMMENT:
        safe = safe[:_LONGEST_COMMENT] + " ..."
    lines = textwrap.wrap(safe, 88, break_on_hyphens=False) if len(safe) > 88 else [safe]
    return "// " + f"\n{indent}//     ".join(lines)
