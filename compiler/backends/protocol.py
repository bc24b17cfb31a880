"""What every back end does. Each has a module named backend.py that fits `Backend`."""

from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from xdpp.artifact.fidelity import Fidelity
from xdpp.model.program import Program

_Section = TypeVar("_Section", covariant=True)


@dataclass(frozen=True)
class Output(Generic[_Section]):
    files: dict[str, bytes]  # by their paths in the build
    section: _Section  # of the manifest
    fidelity: list[Fidelity]  # of every rule: none is left out, or weakened unsaid
    summary: dict[str, Any] | None = None


class Backend(Protocol[_Section]):
    def emit(self, program: Program) -> Output[_Section]:
        """The same program gives the same bytes."""

    def listings(self, program: Program) -> dict[str, str]:
        """The files that a person would read, without the members of sets. Runs no tool."""
