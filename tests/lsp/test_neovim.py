"""A real client, set up by the lines in docs/editors.md."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.files import ROOT
from tests.support.tools import tool

POLICY = """set office={192.0.2.0/24}
rule   office:pass if src in office
assert "😀 office": pass if src in ofice
default drop # xdpp: allow drops-packet-too-big, drops-dhcp, drops-fragments, drops-replies
"""


def test_a_policy_is_mended_renamed_and_formatted(tmp_path):
    setup = re.search(r"(?s)```lua\n(.*?)```", (ROOT / "docs/editors.md").read_text())[1]
    (tmp_path / "init.lua").write_text(setup)
    (tmp_path / "xdpp").symlink_to(ROOT)
    (tmp_path / "policy.xdpp").write_text(POLICY)
    environment = {name: each for name, each in os.environ.items() if not name.startswith("XDG_")}
    environment |= {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    script = Path(__file__).with_name("neovim.lua")
    command = [
        tool("nvim"),
        "--headless",
        "-u",
        "init.lua",
        "policy.xdpp",
        "-c",
        f"luafile {script}",
    ]
    subprocess.run(
        command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, check=True, timeout=120
    )
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert "256 IPv4 addresses" in seen.pop("hover", ""), seen
    assert seen == {"marked": "ofice", "offers": ["office"], "definition": 0, "syntax": "xdpp"}
    assert (tmp_path / "policy.xdpp").read_text().splitlines()[:3] == [
        "set staff = { 192.0.2.0/24 }",
        "rule office: pass if src in staff",
        'assert "😀 office": pass if src in staff',
    ]
