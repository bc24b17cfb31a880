"""The diff of what the back ends generate."""

import difflib
from dataclasses import replace

from xdpp.compiler.pipeline import BACKENDS, Checked, optimized_program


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
    program = optimized_program(source.policy)
    return {name: text for each in BACKENDS for name, text in each.listings(program).items()}
