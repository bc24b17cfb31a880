"""`confirm`, `restore` and `detach`."""

from collections.abc import Callable, Sequence

from xdpp.common.errors import XdppError, kernel_errors
from xdpp.runtime.lifecycle import changes
from xdpp.runtime.lifecycle.changes import Restored
from xdpp.runtime.linux.drivers import reset_by_detach
from xdpp.runtime.linux.interfaces import find_interface
from xdpp.runtime.state import history


def confirm(names: str | Sequence[str]) -> tuple[list[str], list[str]]:
    """The interfaces that it confirmed, and those whose trial had lapsed."""
    with kernel_errors("confirm the policy"):
        return changes.confirm(recorded_names(names))


def on_trial() -> list[str]:
    return [name for name, each in history.read_all().items() if each.trial]


def restore(names: Sequence[str]) -> list[Restored]:
    with kernel_errors("restore the policy"):
        return changes.restore(recorded_names(names))


def detach(names: list[str], warn: Callable[[str], None] = lambda _: None) -> list[str]:
    with kernel_errors("detach the policy"):
        if not names:
            raise XdppError("no interface was named", "name one or more")
        if nics := reset_by_detach(names):
            warn(f"leaving native mode may take the link of {', '.join(nics)} down for seconds")
        return changes.detach(names)


@kernel_errors("find the interfaces")
def recorded_names(names: str | Sequence[str]) -> list[str]:
    """Each interface's own name. One that is gone is still known while it has a record."""
    found = []
    for name in [names] if isinstance(names, str) else names:
        try:
            found.append(find_interface(name).name)
        except XdppError:
            if name not in history.interfaces():
                raise
            found.append(name)
    return list(dict.fromkeys(found))
