"""Short names for long texts."""

import sys
from importlib import import_module

try:  # as `random` does: hashlib would first load all of OpenSSL
    _sha256 = import_module("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
except ImportError:
    _sha256 = import_module("hashlib").sha256


def digest(text: str, length: int) -> str:
    return str(_sha256(text.encode(errors="backslashreplace")).hexdigest()[:length])
