"""Fuzzes the policy reader: python -m tests.fuzz.fuzz_policies CORPUS -max_total_time=600"""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["xdpp"]):
    from tests.compiler.front.test_diagnostics import COMMON_MISTAKES, FAULTS
    from tests.reference.test_language import CONDITIONS, POLICIES
    from tests.support.properties import assert_result_or_diagnostic

if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    rules = (f"rule r: drop if {condition}" for condition in CONDITIONS)
    for number, sample in enumerate([*FAULTS, *COMMON_MISTAKES, *POLICIES.values(), *rules]):
        (corpus / f"seed-{number}").write_bytes(
            sample if isinstance(sample, bytes) else sample.encode()
        )
    atheris.Setup(sys.argv, assert_result_or_diagnostic)
    atheris.Fuzz()
