"""The command line. Exit 0 is success, 1 is a finding, and 2 a wrong call or a failure to run."""

import gc
import os
import sys
from typing import TYPE_CHECKING

from xdpp.cli.output import FAILURE, FINDING, print_diagnostics, print_error, print_json, wants_json
from xdpp.common.errors import XdppError
from xdpp.common.lazy import Lazy

if TYPE_CHECKING:
    from xdpp.cli import group, plain_edits
    from xdpp.cli.group import cli as cli
    from xdpp.common import diagnostics
else:
    group, plain_edits = Lazy("xdpp.cli.group"), Lazy("xdpp.cli.plain_edits")
    diagnostics = Lazy("xdpp.common.diagnostics")

    def __getattr__(name: str) -> object:
        if name != "cli":
            raise AttributeError(name)
        return group.cli


_NEW_OBJECTS_A_COLLECTION = 100_000  # imports make many, and no garbage
_RECURSION_LIMIT = 5000  # for conditions nested as deep as the language allows


def main() -> None:
    sys.setrecursionlimit(_RECURSION_LIMIT)
    gc.set_threshold(_NEW_OBJECTS_A_COLLECTION)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would reserve memory for each CPU
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        if not (sys.argv[1:2] == ["set"] and plain_edits.run(sys.argv[2:])):
            group.cli(prog_name="xdpp")
    except KeyboardInterrupt:  # as click ends
        sys.exit("\nAborted!")
    except diagnostics.PolicyError as failure:
        print_diagnostics(failure.diagnostics)
        if wants_json():
            print_json({"ok": False, "diagnostics": [d.to_json() for d in failure.diagnostics]})
        sys.exit(FINDING)
    except XdppError as failure:
        print_error(failure)
        sys.exit(FAILURE)
    except MemoryError:
        print_error(XdppError("out of memory", "give xdpp more, or use shorter lists"))
        sys.exit(FAILURE)
    except OSError as failure:
        where = f": {failure.filename}" if failure.filename else ""
        hint = "check permissions, and that the disk has room"
        print_error(XdppError(f"{failure.strerror or failure}{where}", hint))
        sys.exit(FAILURE)
    finally:
        gc.freeze()  # or Python would search every module for cycles on its way out
