"""The package as a whole."""

import subprocess
import sys

import muster


def test_carries_the_command():
    output = subprocess.check_output([sys.executable, "-m", "muster", "--version"], text=True)
    assert muster.__version__ in output
