"""The package as a whole."""

import subprocess
import sys

import muster._core


def test_carries_the_command():
    output = subprocess.check_output([sys.executable, "-m", "muster", "--version"], text=True)
    assert muster._core.version in output
