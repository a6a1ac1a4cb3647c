"""`muster run` with an output that nobody reads."""

import subprocess

from harness import MUSTER, PATIENCE_SECONDS, wait_for


def test_a_full_pipe_does_not_outlast_the_grace(tmp_path):
    command = [MUSTER, "run", "--per-node", "2", "--stop-grace", "0.2", "--", "sh", "-c"]
    script = "seq 100000 & sleep 0.2; touch ready; wait; sleep 600"
    with subprocess.Popen([*command, script], stdout=subprocess.PIPE, cwd=tmp_path) as launcher:
        try:
            wait_for((tmp_path / "ready").exists)
            launcher.terminate()
            assert launcher.wait(PATIENCE_SECONDS) == 1
        finally:
            launcher.kill()
