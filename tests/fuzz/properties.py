"""Runs the property tests on fresh examples: python -m tests.fuzz.properties MINUTES [PATH...]"""

import os
import subprocess
import sys
import time

if __name__ == "__main__":
    deadline, rounds = time.monotonic() + 60 * float(sys.argv[1]), 0
    command = [sys.executable, "-m", "pytest", "-x", "-m", "hypothesis", *sys.argv[2:]]
    while time.monotonic() < deadline:
        rounds += 1
        print(f"Round {rounds}", flush=True)
        if code := subprocess.run(command, env=os.environ | {"XDPP_FUZZ": "1"}).returncode:
            sys.exit(code)
