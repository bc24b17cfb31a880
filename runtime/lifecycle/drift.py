"""What has changed on the host since a running policy was installed, so that it no longer fits."""

from collections.abc import Iterator

from xdpp.artifact import netfilter_names as names
from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.iptables.devices import devices_of
from xdpp.runtime.datapaths.iptables.firewall import reading
from xdpp.runtime.datapaths.xdp.pins import Live
from xdpp.runtime.lifecycle import live
from xdpp.runtime.linux.interfaces import Interface


def drift(interface: Interface) -> Iterator[str]:
    """Installing the same build again mends each of these, where anything can."""
    with live.running(interface) as found:
        program = found if isinstance(found, Live) else None
    if program is None:
        yield from _unhooked(interface, names.FILTER, "iptables") if found else ()
        return
    confirmed = live.read_history(interface).confirmed
    if confirmed and (confirmed.mode, program.mode) == ("native", "generic"):
        yield f"{interface.name} was in native mode, and is in generic mode, which is slower"
    if program.instance.has_stale_cookies():
        yield f"a MAC or the MTU of {interface.name} has changed, and SYN cookies use the old one"
    if program.instance.manifest["iptables"]["notrack"]:
        yield from _unhooked(interface, names.NOTRACK_IN, "`notrack`")


def _unhooked(interface: Interface, entry: str, what: str) -> Iterator[str]:
    with reading() as firewall:
        hooked = {hook.device for hook in firewall.hooks() if hook.entry == entry}
    try:
        devices = devices_of(interface, filters=entry == names.FILTER)
    except XdppError as failure:
        yield failure.message
        return
    if missing := [device for device in devices if device not in hooked]:
        yield f"the {what} rules of {interface.name} miss what arrives on {', '.join(missing)}"
