"""Turns the bytes of a policy or a list into text."""

import codecs
import json
from collections.abc import Iterable, Iterator
from itertools import chain

# As `errors`: a byte that is not UTF-8 is Windows-1252. Addresses are alike in every code page.
WINDOWS = "xdpp-windows"


def decode(head: bytes, rest: Iterable[bytes] = (), errors: str = "strict") -> Iterator[str]:
    """From UTF-8, UTF-16 or UTF-32. Raises UnicodeDecodeError.

    A detector that goes by statistics would take some lists of addresses for Chinese.
    """
    return codecs.iterdecode(chain([head], rest), json.detect_encoding(head), errors)


def _as_windows(fault: UnicodeError) -> tuple[str, int]:
    if not (isinstance(fault, UnicodeDecodeError) and fault.encoding == "utf-8"):
        raise fault
    return fault.object[fault.start : fault.end].decode("cp1252", "replace"), fault.end


codecs.register_error(WINDOWS, _as_windows)
