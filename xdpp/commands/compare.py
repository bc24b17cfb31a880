"""What a build would change, against a stored one."""

from xdpp.artifact.build import Build
from xdpp.compiler.equivalence.diff.compare import compare
from xdpp.model.difference import DiffResult
from xdpp.runtime.state import builds


def against_stored(build_id: str, build: Build) -> DiffResult:
    return compare(builds.read(build_id).policy, build.policy, "live:")
