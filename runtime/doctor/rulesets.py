"""Gathers the host's firewall, from both variants of iptables and from nftables."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from xdpp.artifact.netfilter_names import PROXY_IN
from xdpp.common.errors import XdppError
from xdpp.rulesets import iptables as iptables_rules, nftables as nft_rules
from xdpp.rulesets.model import Hook
from xdpp.runtime.linux.xtables import Iptables, families, find_tool

_NFT_SECONDS = 10


class Ruleset(NamedTuple):
    hooks: list[Hook]
    unread: list[str]  # why, for each part that could not be read

    def turns_conntrack_on(self, version: int) -> bool:
        """It runs in a family only while some rule needs it."""
        hooks = (hook for hook in self.hooks if version in hook.versions)
        return any(
            rule.action in ("redirect", "masquerade")
            or rule.target.endswith(f".{PROXY_IN}")
            or any(match.key == "state" for match in rule.matches)
            for hook in hooks
            for rule in hook.rules
        )


def read_ruleset() -> Ruleset:
    """Names no table, since listing a legacy one would create it."""
    legacy, nft, unread = list[Hook](), list[Hook](), list[str]()
    for family in families():
        stem = "ip" if family == 4 else "ip6"
        tables = Path(f"/proc/thread-self/net/{stem}_tables_names")
        variants = {"nft": nft} | ({"legacy": legacy} if _has_text(tables) else {})
        for variant, hooks in variants.items():
            try:
                text = Iptables(variant).save(family, all_tables=True)
                hooks += iptables_rules.read_hooks(text, f"{stem}tables-{variant}", family)
            except XdppError as failure:
                unread += [failure.message] if variant == "legacy" else []  # nft reads the others
    try:
        nft += nft_rules.read_hooks(_nft_ruleset(), {(h.versions[0], h.name) for h in nft})
    except XdppError as failure:
        unread.append(failure.message)
    return Ruleset(legacy + nft, unread)


def _has_text(path: Path) -> bool:
    return path.exists() and bool(path.read_text())


def _nft_ruleset() -> str:
    if not (tool := find_tool("nft")):
        raise XdppError("nft is not installed, to list native nftables rules", "")
    try:
        command = [tool, "--json", "list", "ruleset"]
        done = subprocess.run(command, capture_output=True, check=True, timeout=_NFT_SECONDS)
    except subprocess.SubprocessError as failure:
        raise XdppError("`nft list ruleset` failed, or took too long", "") from failure
    return done.stdout.decode(errors="replace")
