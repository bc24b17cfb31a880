"""Parses the declarations of libbpf for cffi: python scripts/bindings.py OUTPUT"""

import sys
from pathlib import Path

from cffi import FFI

ffi = FFI()
ffi.cdef((Path(__file__).parents[1] / "runtime/linux/bpf/libbpf.h").read_text())
ffi.set_source("generated", None)
ffi.emit_python_code(sys.argv[1])
