"""Whether `xdpp sample` would work on what runs. No filter needs it, so this never warns."""

from collections.abc import Iterator

from xdpp.common.errors import XdppError, kernel_errors
from xdpp.runtime.datapaths.iptables.shadow import Shadow
from xdpp.runtime.datapaths.xdp.filter import XdpFilter
from xdpp.runtime.datapaths.xdp.samples import check_hook
from xdpp.runtime.doctor.extensions import lacking
from xdpp.runtime.doctor.findings import Finding
from xdpp.runtime.lifecycle.live import running
from xdpp.runtime.linux.interfaces import Interface
from xdpp.runtime.linux.xtables import families, has_ipset


def sampling(interface: Interface) -> Iterator[Finding]:
    try:
        with kernel_errors("try the rules for sampling"):
            with running(interface) as found:
                instance = found.instance if isinstance(found, XdpFilter) else None
            check_hook(instance, interface) if instance else _check_netfilter(interface)
    except XdppError as failure:
        message = f"`xdpp sample` may not work: {failure.message}"
        yield Finding.unknown("sampling", message, interface.name, failure.hint)
    else:
        yield Finding("sampling", "ok", f"{interface.name} can be sampled", "", interface.name)


def _check_netfilter(interface: Interface) -> None:
    if not has_ipset():
        raise XdppError("ipset is not installed", "install it: `apt install ipset`")
    shadow = Shadow("g00000", interface.index)
    tables = {(family, "raw"): list(shadow.ladder(family, "copy")) for family in families()}
    for what, (module, _) in lacking(tables, shadow.creation()).items():
        raise XdppError(f"this host lacks {what}", f"`modprobe {module}`")
