import subprocess
import sys

MEASURED = """
import re, sys
import pennon
import pyarrow as pa

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10

uri, call = sys.argv[1:]
before = peak()
print(eval(call), peak() - before)
"""


def within(most, uri, call):
    """Runs `call` in a new process, checks by how much that grows, and returns the result."""
    command = [sys.executable, "-c", MEASURED, str(uri), call]
    outcome = subprocess.run(command, capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stderr
    result, growth = map(int, outcome.stdout.split())
    assert growth < most
    return result
