"""Debian's `xdpp-runtime` is xdpp without the compiler, and without the libraries that it uses."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from xdpp.common.errors import XdppError

COMPILER = "xdpp.compiler"


class CompilerMissing(XdppError):
    pass


def use_carried_libraries(package: str) -> None:
    """Only Debian's `xdpp` has such folders, for the libraries that Debian lacks or has too old."""
    if os.path.isdir(folder := os.path.join(package, "_vendor")):
        sys.path.insert(0, folder)


def has_compiler() -> bool:
    found = find_spec(COMPILER)
    return bool(found and found.origin)  # a folder that was left behind has none


def require_compiler(subject: str = "this") -> None:
    if not has_compiler():
        hint = "install the package `xdpp`, here or on the machine that makes your builds"
        raise CompilerMissing(f"{subject} needs the compiler, which `xdpp-runtime` lacks", hint)


def load(module: str) -> ModuleType:
    """Imports it, or says which package it needs."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        require_compiler()
        raise
