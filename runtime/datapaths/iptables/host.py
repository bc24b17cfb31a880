"""The ways in which this host makes the raw table see other packets than XDP would."""

import re
from collections.abc import Iterator

from xdpp.artifact.manifest import Manifest
from xdpp.runtime.datapaths.merging import raw_table_fault
from xdpp.runtime.linux.interfaces import Interface
from xdpp.runtime.linux.sysctl import setting
from xdpp.runtime.linux.xtables import Iptables, families

_REASSEMBLERS = re.compile(
    r"-m (conntrack|state|socket|connlimit|connmark|connbytes|helper)\b"
    r"|-j (MASQUERADE|SNAT|DNAT|REDIRECT|NETMAP|SYNPROXY|TPROXY|CONNMARK|CT(?! --notrack))\b"
)
COOKIES_ARE_OFF = "net.ipv4.tcp_syncookies is 0, so no SYN cookie is ever sent"


def host_differences(manifest: Manifest, interface: Interface, iptables: Iptables) -> Iterator[str]:
    if cause := _reassembler(manifest, iptables):
        yield (
            f"{cause} turns on reassembly, so the rules see whole datagrams "
            "and `fragment` never holds"
        )
    if merging := raw_table_fault(interface):
        yield f"{merging.message}; {merging.hint}"
    if manifest.has_cookies and setting("ipv4/tcp_syncookies") == 0:
        yield COOKIES_ARE_OFF


def _reassembler(manifest: Manifest, iptables: Iptables) -> str | None:
    if manifest.iptables.reassembles:
        return "this policy's `established`"
    for family in families():
        if found := _REASSEMBLERS.search(iptables.save(family, all_tables=True)):
            return f"conntrack or socket lookup (`{found[0]}` in this host's IPv{family} rules)"
    return "conntrack" if setting("netfilter/nf_conntrack_count") else None
