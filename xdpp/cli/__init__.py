"""The command line. Exit 0 is success, 1 is a finding, and 2 a wrong call or a failure to run."""

import gc
import os
import sys

import click

from xdpp.cli import (
    check,
    completion,
    diff,
    doctor,
    events,
    fmt,
    live,
    review,
    sets,
    status,
    top,
    verify,
    watch,
)
from xdpp.cli.output import FAILURE, FINDING, print_diagnostics, print_error, print_json, wants_json
from xdpp.common.diagnostics import PolicyError
from xdpp.common.errors import XdppError

_NEW_OBJECTS_A_COLLECTION = 100_000  # imports make many, and no garbage
_RECURSION_LIMIT = 5000  # for conditions nested as deep as the language allows


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="xdpp")
def cli() -> None:
    """Compiles a packet-filtering policy to XDP, and runs it on an interface.

    \b
    xdpp check edge.xdpp
    xdpp explain edge.xdpp "tcp 198.51.100.7:4000 > 203.0.113.1:22 syn"
    sudo xdpp apply edge.xdpp --dev eth0
    sudo xdpp status --dev eth0
    """


_OF_FILES = (check.check, diff.diff, fmt.fmt, *review.COMMANDS, verify.verify)
_OF_HOSTS = (*live.COMMANDS, status.status, sets.set_group, events.log, doctor.doctor, top.top)
for _command in (*_OF_FILES, *_OF_HOSTS, *watch.COMMANDS, completion.completion):
    cli.add_command(_command)
completion.add_completions(cli)


def main() -> None:
    sys.setrecursionlimit(_RECURSION_LIMIT)
    gc.set_threshold(_NEW_OBJECTS_A_COLLECTION)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would reserve memory for each CPU
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        cli(prog_name="xdpp")
    except PolicyError as failure:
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
