"""Examines the host for a policy, or for what it runs."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from xdpp.artifact.build import Build
from xdpp.commands.apply import Reader, build_at, is_build
from xdpp.common.errors import XdppError
from xdpp.common.installation import has_compiler
from xdpp.common.lazy import Lazy
from xdpp.runtime.doctor import examine
from xdpp.runtime.doctor.findings import Finding as Finding
from xdpp.runtime.doctor.running import running_builds
from xdpp.runtime.linux.interfaces import Interface, find_interfaces

if TYPE_CHECKING:
    from xdpp.compiler.backends.xdp import clang
else:
    clang = Lazy("xdpp.compiler.backends.xdp.clang")

_OLDEST_CLANG = 14


def for_policy(path: str, names: Sequence[str], mode: str, read: Reader) -> list[Finding]:
    interfaces = find_interfaces(names)
    if is_build(path):
        return examine(interfaces, Build.read(Path(path)), mode)
    source = read(path)  # a policy that cannot be read is no finding
    try:
        return examine_with_clang(interfaces, build_at(path, mode, lambda _: source), mode)
    except XdppError as failure:  # a clang that is missing or unfit is one
        build = build_at(path, "iptables", lambda _: source)
        return [Finding.of("clang", "error", failure), *examine(interfaces, build, mode)]


def for_running(names: Sequence[str], mode: str | None) -> list[Finding]:
    groups, findings = running_builds(find_interfaces(names))
    for group in groups:
        check = examine if group.build or not has_compiler() else examine_with_clang
        for each in check(group.interfaces, group.build, mode or group.mode):
            if each.check == "clang" and each.level == "error":  # a ready build would need none
                each = replace(each, level="warning")
            findings.append(each)
    return list(dict.fromkeys(findings))


def examine_with_clang(
    interfaces: list[Interface], build: Build | None, mode: str
) -> list[Finding]:
    privileges, *rest = examine(interfaces, build, mode)
    return [privileges, *([] if mode == "iptables" else [_clang()]), *rest]


def _clang() -> Finding:
    try:
        path = clang.find_clang()
    except XdppError as failure:
        return Finding.of("clang", "error", failure)
    version = re.search(r"(?:llvm|clang)-([0-9]+)", os.path.realpath(path))
    if version and int(version[1]) < _OLDEST_CLANG:
        message = f"{path} is clang {version[1]}, and xdpp needs {_OLDEST_CLANG} or later"
        fix = "`apt install clang`, or set XDPP_CLANG to a newer one"
        return Finding("clang", "warning", message, fix)
    return Finding("clang", "ok", path)
