"""The muster command, which the package carries."""

import os
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    """Replaces this process with the command."""
    # Python ignores these, and the command and its children would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    command = os.path.join(os.path.dirname(__file__), "bin", "muster")
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
