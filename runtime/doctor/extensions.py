"""Whether the kernel has each match, target and ipset type that a build's iptables rules use.

Only loading one tells, so one use of each is loaded in a network namespace that is then let go.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial

from xdpp.artifact import netfilter_names as names
from xdpp.common.errors import XdppError
from xdpp.model.prefix import Family
from xdpp.runtime.datapaths.iptables.script import Script
from xdpp.runtime.doctor.findings import Case, Finding, Level
from xdpp.runtime.doctor.host import can_use_iptables
from xdpp.runtime.linux.system import NetworkNamespace
from xdpp.runtime.linux.xtables import Iptables, change_sets, has_ipset

_TAG, _CHAIN = "g00000", "probe"  # no hook leads to it, so it takes any extension
_PROTOCOL = re.compile(r" (?:! )?-p \S+")
_EXTENSION = re.compile(r' -([mjg]) (\S+)((?: (?:"[^"]*"|(?!-[mjg] )\S+))*)')
_OPTION = re.compile(r" --[a-z-]+")
_VERDICTS = ("ACCEPT", "DROP", "RETURN")
_MODULES = {
    **dict.fromkeys(("tcp", "udp", "icmp"), "xt_tcpudp"),
    **dict.fromkeys(("ttl", "hl"), "xt_hl"),
    "icmp6": "ip6_tables",
    "frag": "ip6t_frag",
    "MARK": "xt_mark",
    "SET": "xt_set",
    "SYNPROXY": "-a ipt_SYNPROXY ip6t_SYNPROXY",
}

_Tables = dict[tuple[Family, str], list[str]]
_Uses = list[tuple[str, str, str]]  # of each: what it is, its module, and a line that uses it


def extensions(case: Case) -> Iterator[Finding]:
    layout = case.build.manifest.iptables if case.build else None
    filters = case.uses_iptables or case.may_keep_iptables
    if not (case.build and layout and (filters or layout.companions) and can_use_iptables()):
        return
    entries = [names.FILTER] * filters + layout.companions
    script = Script(case.build, _TAG, _TAG, entries)
    sets = re.findall(r"^create .*", script.sets().decode(), re.M)
    if sets and not has_ipset():
        return
    try:
        refusals = lacking(script.tables, sets)
    except OSError:
        message = "whether the kernel has the modules that the rules use; that takes CAP_SYS_ADMIN"
        yield Finding.unknown("modules", message)
        return
    level: Level = "error" if case.uses_iptables or not filters else "warning"
    for what, (module, reason) in refusals.items():
        message = f"this host lacks {what}, which the policy's iptables rules use ({reason})"
        fix = f"`modprobe {module}`; if there is none, install the kernel's extra modules"
        yield Finding("modules", level, message, fix)
    if not refusals:
        yield Finding("modules", "ok", "the kernel has every module that the iptables rules use")


def lacking(tables: _Tables, sets: list[str]) -> dict[str, tuple[str, str]]:
    """What the kernel refuses, with its module and the reason. Raises OSError with no namespace."""
    with closing(NetworkNamespace()) as namespace, namespace.entered():
        return dict(_refusals(tables, sets))


def _refusals(tables: _Tables, sets: list[str]) -> Iterator[tuple[str, tuple[str, str]]]:
    """The first stage that fails ends it, since the next would fail for the same reason."""
    iptables = Iptables.chosen()
    if refused := list(_refused(change_sets, list(map(_set_type, sets)))):
        yield from refused
        return
    for (family, name), lines in tables.items():
        stem = "ip" if family == 4 else "ip6"
        module = "nf_tables" if iptables.variant == "nft" else f"{stem}table_{name}"
        table = f"the IPv{family} {name} table of {iptables}", module, "-A PREROUTING"
        load = partial(_load, iptables, family, name)
        if refused := list(_refused(load, _uses(lines))):
            yield from list(_refused(load, [table])) or refused


def _load(iptables: Iptables, family: Family, table: str, lines: list[str]) -> None:
    iptables.restore(family, [f":{_CHAIN} - [0:0]", *lines], table)


def _refused(
    load: Callable[[list[str]], None], uses: _Uses
) -> Iterator[tuple[str, tuple[str, str]]]:
    """All together first, which is one process on a host that lacks nothing."""
    try:
        load([line for *_, line in uses])
    except XdppError:
        for what, module, line in uses:
            try:
                load([line])
            except XdppError as failure:
                yield what, (module, failure.message)


def _set_type(line: str) -> tuple[str, str, str]:
    kind = line.split()[2]
    module = f"ip_set_{kind.replace(':', '_').replace(',', '')}"
    return f"the ipset type `{kind}`", module, re.sub(r" hashsize \d+", "", line)


def _uses(lines: Iterable[str]) -> _Uses:
    """One for each set of options, since an option can take a later revision."""
    found = {}
    for line in lines:
        protocol = "".join(_PROTOCOL.findall(line))
        for kind, name, options in _EXTENSION.findall(_PROTOCOL.sub("", line)):
            if kind == "m" or (name.isupper() and name not in _VERDICTS):
                found[name, *_OPTION.findall(options)] = (
                    f"the {'match' if kind == 'm' else 'target'} `{name}`",
                    _MODULES.get(name, f"xt_{name}"),
                    f"-A {_CHAIN}{protocol} -{kind} {name}{options}",
                )
    return list(found.values())
