"""One module or folder for each use, which joins the layers below.

Each is imported when it is first named, as in `commands.status`, so that a quick command never
loads the compiler.
"""

from typing import TYPE_CHECKING

from xdpp.common.installation import load

if TYPE_CHECKING:
    from xdpp.commands import (
        apply as apply,
        compare as compare,
        diff as diff,
        doctor as doctor,
        drain as drain,
        explain as explain,
        fmt as fmt,
        importing as importing,
        lifecycle as lifecycle,
        lists as lists,
        log as log,
        metrics as metrics,
        policy as policy,
        prove as prove,
        replay as replay,
        run as run,
        sample as sample,
        set_stream as set_stream,
        sets as sets,
        status as status,
        suggest as suggest,
        top as top,
        verify as verify,
    )
else:

    def __getattr__(name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return load(f"{__name__}.{name}")
