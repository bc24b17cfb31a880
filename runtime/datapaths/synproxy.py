"""What `synproxy` needs of the host in any datapath."""

from xdpp.common.errors import XdppError
from xdpp.runtime.linux import sysctl

_LOOSE = "netfilter/nf_conntrack_tcp_loose"
_NAME = f"net.{_LOOSE.replace('/', '.')}"


def loose_tracking() -> XdppError | None:
    """Conntrack would take the ACK that returns a cookie for a connection of its own."""
    if (value := sysctl.setting(_LOOSE)) == 0:
        return None
    load = "modprobe nf_conntrack; " * (value is None)
    return XdppError(f"`synproxy` needs {_NAME} to be 0", f"`{load}sysctl -w {_NAME}=0`")


def restore_strict_tracking() -> str | None:
    """At boot the setting often misses, since conntrack loads later. Says what it did."""
    if not (failure := loose_tracking()):
        return None
    try:
        sysctl.change(_LOOSE, 0)
    except OSError:
        return f"{failure.message}; {failure.hint}"
    return f"{_NAME} is set back to 0, which `synproxy` needs"
