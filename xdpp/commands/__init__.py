"""One module or folder for each use, which joins the layers below.

Each is imported when it is first named, as in `commands.status`, so that a quick command never
loads the compiler.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xdpp.commands import apply as apply
    from xdpp.commands import compare as compare
    from xdpp.commands import diff as diff
    from xdpp.commands import doctor as doctor
    from xdpp.commands import explain as explain
    from xdpp.commands import fmt as fmt
    from xdpp.commands import lifecycle as lifecycle
    from xdpp.commands import lists as lists
    from xdpp.commands import log as log
    from xdpp.commands import metrics as metrics
    from xdpp.commands import policy as policy
    from xdpp.commands import replay as replay
    from xdpp.commands import run as run
    from xdpp.commands import sets as sets
    from xdpp.commands import status as status
    from xdpp.commands import top as top
    from xdpp.commands import verify as verify
else:

    def __getattr__(name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return import_module(f"{__name__}.{name}")
