"""The diff of what the back ends generate."""

import difflib
from dataclasses import replace

from xdpp.commands import policy as policies
from xdpp.compiler.backends.iptables import emit as iptables
from xdpp.compiler.backends.xdp import emit as xdp
from xdpp.compiler.pipeline import Checked


def code_changes(old: Checked, new: Checked) -> dict[str, str]:
    # Under one name, so that the names of the two files make no difference.
    before = _generated(replace(old, policy=replace(old.policy, name=new.policy.name)))
    return {
        name: "".join(
            difflib.unified_diff(
                before[name].splitlines(keepends=True),
                text.splitlines(keepends=True),
                f"old/{name}",
                f"new/{name}",
            )
        )
        for name, text in _generated(new).items()
        if text != before[name]
    }


def _generated(source: Checked) -> dict[str, str]:
    """Without the members of sets, which would be pages of addresses."""
    program, name = policies.program(source), source.policy.name
    _, files = iptables.translate(program)
    rules = {each: files[each].decode() for each in (f"{name}.iptables", f"{name}.ip6tables")}
    return {f"{name}.bpf.c": xdp.translate(program).render(), **rules}
