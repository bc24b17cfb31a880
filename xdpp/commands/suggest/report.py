"""What `suggest` found. The names are the JSON keys."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Suggestion:
    name: str
    text: str
    reason: str
    attack: float
    baseline: float | None
    before: str | None  # the policy's rule that it must precede
    breaks: tuple[str, ...]  # assertions
    cautions: tuple[str, ...]


@dataclass(frozen=True)
class Report:
    rules: tuple[Suggestion, ...]
    frames: int
    sampled: int
    already_dropped: float
    attack_share: float
    attack: float
    baseline: float | None
    compared_with: str
    compared_packets: int
    warnings: tuple[str, ...]
