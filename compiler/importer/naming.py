"""Names for what iptables leaves nameless."""

import re
import unicodedata
from itertools import count

from xdpp.compiler.front.scope import RESERVED
from xdpp.compiler.importer.steps import Step
from xdpp.compiler.importer.terms import Listed, Named
from xdpp.model import conditions as c, fields, names
from xdpp.model.conditions import Condition
from xdpp.model.policy import LINK, Verdict
from xdpp.rulesets.saved import BASE_CHAINS

_LONGEST = 32
_SERVICES = {
    21: "ftp", 22: "ssh", 23: "telnet", 25: "smtp", 53: "dns", 67: "dhcp", 68: "dhcp", 80: "http",
    110: "pop3", 123: "ntp", 143: "imap", 161: "snmp", 179: "bgp", 443: "https", 445: "smb",
    500: "ike", 546: "dhcp6", 587: "submission", 993: "imaps", 1194: "openvpn", 1900: "ssdp",
    3306: "mysql", 3389: "rdp", 5060: "sip", 5353: "mdns", 5432: "postgres", 51820: "wireguard",
}  # fmt: skip
_TELLING = ("dport", "icmp_type", "sport", "tcp_flags", "length", "ttl", "fragment", "proto")


class Names:
    """Those of one kind, each given out once."""

    def __init__(self, kind: str) -> None:
        self._kind, self._taken = kind, {*RESERVED[kind], LINK}
        self._numbers: dict[str, count[int]] = {}

    def new(self, text: str) -> str:
        stem = name = slug(text) or self._kind
        while name in self._taken:
            name = f"{stem}-{next(self._numbers.setdefault(stem, count(2)))}"
        self._taken.add(name)
        return name


def slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = "-".join(re.findall(r"[a-z0-9_]+", plain.lower())).lstrip("0123456789_-")
    return name if len(name) <= _LONGEST else name[: _LONGEST + 1].rsplit("-", 1)[0][:_LONGEST]


def title(step: Step) -> str:
    """Its comment, or else what it does and to what."""
    source = step.source
    own = source.comments[::-1] if source else ()
    if given := step.name or next(filter(slug, (*own, *step.comments[::-1])), ""):
        return given
    verb = {Verdict.PASS: "allow", Verdict.DROP: "drop", None: "log"}[step.verdict]
    if step.write:
        verb = "ban" if step.verdict is Verdict.DROP else "admit"
    return f"{'limit' if step.meter else verb} {_subject(step)}"


def set_title(name: str) -> str:
    """Less the word that keeps an ipset apart from a `recent` list."""
    return name.partition(" ")[2]


def run_title(step: Step) -> str:
    """For the set of a run of addresses."""
    source = step.source
    if source and (comment := next(filter(slug, source.comments), "")):
        return comment
    if source and source.chain not in BASE_CHAINS and source.target.name != "RETURN":
        return source.chain
    return "blocked" if step.verdict is Verdict.DROP else "allowed"


def _subject(step: Step) -> str:
    terms = _parts(step.condition)
    for term in terms:
        if isinstance(term, Listed | c.InDynamic) and term.set_name:
            return set_title(term.set_name)
    tests = {term.field.attribute: term for term in terms[::-1] if isinstance(term, c.In)}
    lets = [term.name for term in terms if isinstance(term, Named)]
    if attribute := next((each for each in _TELLING if each in tests), None):
        return _value_name(tests[attribute])
    if address := tests.get("src") or tests.get("dst"):
        if isinstance(address, Listed):
            return run_title(step)
        assert address.field.family
        return address.field.family.format(address.values.first)
    if step.source and step.source.chain not in BASE_CHAINS and not lets:
        return step.source.chain
    return next(iter(lets), "rest")


def _parts(condition: Condition) -> list[Condition]:
    if isinstance(condition, c.Or | c.And):
        return [part for term in condition.terms for part in _parts(term)]
    return [condition]


def _value_name(test: c.In) -> str:
    field, values = test.field, test.values
    if field in (fields.DPORT, fields.SPORT):
        start = "from " * (field is fields.SPORT)
        if values.size > 3:
            return f"{start}ports"
        ports = (port for first, last in values.spans() for port in range(first, last + 1))
        return start + " ".join(_SERVICES.get(port, str(port)) for port in ports)
    if values.size == 1 and field.value_names:
        name = names.name_of(values.first, field.value_names)
        return f"{field.name} {name}" if name.isdigit() else name
    return "syn" if test == c.WORDS["syn"] else field.name
