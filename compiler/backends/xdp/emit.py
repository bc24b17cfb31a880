"""Joins the pieces into one C file."""

import textwrap
from dataclasses import dataclass
from importlib import resources

import jinja2

from xdpp.artifact.xdp import ExchangeLayout
from xdpp.compiler.backends.xdp.rules import Filter, rule_constant, translate_filter
from xdpp.compiler.backends.xdp.state import SetLayout, lay_out_set
from xdpp.compiler.backends.xdp.unit import Unit
from xdpp.model.policy import RateMeter, ScanMeter
from xdpp.model.prefix import FAMILIES
from xdpp.model.program import Program

_HEADER_ORDER = (
    "tables classifier tcp_options meters events dynamic_writes sockets cookies synproxy replies"
)
_LONGEST_COMMENT = 600
_MOST_INLINED_METERS = 4  # a call costs up to 10 ns where returns are hardened against Spectre


@dataclass(frozen=True)
class XdpSource:
    program: Program
    filters: list[Filter]
    unit: Unit
    sets: list[SetLayout]

    @property
    def tables(self) -> bytes:
        """The contents of the C `tables` struct."""
        return b"".join(array.data for _, array in self.unit.arrays)

    @property
    def exchanges(self) -> ExchangeLayout | None:
        track = self.program.policy.exchanges.size
        return ExchangeLayout.for_tracking(track) if "replies" in self.unit.headers else None

    def render(self) -> str:
        unit, policy = self.unit, self.program.policy
        shared = [each.name.upper() for each in unit.predicates if each.is_shared]
        scans = [m.meter for m in unit.meters.values() if isinstance(m.meter, ScanMeter)]
        keyed = [each for each in unit.meters.values() if each.key]
        return _template("program.c.j2").render(
            policy=policy,
            unit=unit,
            targets=unit.targets,
            filters=self.filters,
            sets=self.sets,
            rule_constants=[rule_constant(name, unit) for name in policy.counter_names],
            shared=shared,
            exchanges=self.exchanges,
            classifier_linkage="INLINE" if self._has_stack_to_spare() else "VERIFIED_ONCE",
            most_ports=max((each.threshold for each in scans), default=1),
            meter_linkage="INLINE" if len(keyed) <= _MOST_INLINED_METERS else "VERIFIED_ONCE",
            headers=[each for each in _HEADER_ORDER.split() if each in unit.headers],
            table_kinds=sorted({(isinstance(m.meter, RateMeter), len(m.key)) for m in keyed}),
        )

    def _has_stack_to_spare(self) -> bool:
        """Whether the main function calls nothing that needs much of it."""
        unit = self.unit
        counts = any(named.classifier.only_counts for named in unit.classifiers)
        has_chunks = any(each.chunks for each in self.filters)
        needs_much = unit.regions or unit.targets.rules or {"replies", "synproxy"} & unit.headers
        return not (counts or has_chunks or needs_much)


def translate(program: Program) -> XdpSource:
    unit, policy = Unit(), program.policy
    # Names are handed out in the order written, so that the optimizer cannot change them.
    for name in policy.counter_names:
        unit.rule_names.of(name)
    sets = [
        lay_out_set(policy, declared, unit.set_names.of(name))
        for name, declared in policy.dynamic_sets.items()
    ]
    filters = [translate_filter(program, family, unit) for family in FAMILIES]
    unit.headers |= {"dynamic_writes"} if sets else set()
    unit.headers |= {"sockets"} if unit.established else set()
    return XdpSource(program, filters, unit, sets)


def fixed_headers() -> dict[str, bytes]:
    """By the path that the C includes them under."""
    folder = resources.files("xdpp.templates") / "include"
    headers = sorted((each for each in folder.iterdir() if each.name.endswith(".h")), key=str)
    return {f"include/{each.name}": each.read_bytes() for each in headers}


def tracer_source() -> bytes:
    """The C that counts redirects from the kernel's tracepoints."""
    return _template("tracer.c.j2").render().encode()


def watchers_source(exchanges: ExchangeLayout) -> bytes:
    return _template("watchers.c.j2").render(exchanges=exchanges).encode()


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("xdpp.templates", ""),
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
