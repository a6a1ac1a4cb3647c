"""Shell completion, in the real shells."""

import os
import pty
import select
import shutil
import subprocess

import pytest
from harness import MUSTER, PATIENCE_SECONDS

SHELLS = {
    "bash": (["--norc"], "source <(muster completion bash)"),
    "zsh": (["-f"], "autoload compinit; compinit -uD; source <(muster completion zsh)"),
    "fish": (["--no-config"], "muster completion fish | source"),
}
LINES = {
    "coo\t": "coordinator",
    "job fe\t": "job fetch",
    "train --label job --obj\t": "train --label job --objective",
    "train --json ta\t": "train --json table.csv",
    "train --output=ta\t": "train --output=table.csv",
    "worker --data-root fo\t": "worker --data-root folder",
    "worker --threads ta\t": "worker --threads ta",
    "completion z\t": "completion zsh",
    "work\t--zo\t": "worker --zone",  # Not its hidden namesake.
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_and_values(shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    (tmp_path / "table.csv").touch()
    (tmp_path / "folder").mkdir()
    options, load = SHELLS[shell]
    # Each line then goes to the start, to be echoed rather than run.
    keys = "".join(f"muster {typed}\x01echo >>lines \n" for typed in LINES)
    keyboard, terminal = pty.openpty()
    variables = {"PATH": f"{MUSTER.parent}:/usr/bin:/bin", "HOME": str(tmp_path), "TERM": "vt100"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    command = ["setsid", "--ctty", "--wait", shell, *options, "-i"]
    with subprocess.Popen(command, cwd=tmp_path, env=variables, **streams) as process:
        os.write(keyboard, f"{load}\n{keys}exit\n".encode())
        for _ in range(100 * PATIENCE_SECONDS):
            if select.select([keyboard], [], [], 0.01)[0]:
                os.read(keyboard, 1 << 16)
            elif process.poll() is not None:
                break
        process.kill()
    os.close(keyboard)
    os.close(terminal)
    lines = (tmp_path / "lines").read_text().replace("/", "").splitlines()
    assert lines == [f"muster {line}" for line in LINES.values()]
