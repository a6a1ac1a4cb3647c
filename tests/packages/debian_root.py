"""A clean Debian 12 in a folder, from which nothing else on this machine can be reached."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from harness import REPOSITORY, children_of, wait_for, write_table

PACKAGES = REPOSITORY / "build/packages"
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/sbin:/usr/bin",
    "DEBIAN_FRONTEND": "noninteractive",
    "AWS_EC2_METADATA_DISABLED": "true",
}
# /srv/muster has train.csv.
TRAIN = "train /srv/muster/train.csv --label y --objective binary -p num_iterations=20"
NSPAWN = ("systemd-nspawn", "--quiet", "--register=no", "--keep-unit", "--link-journal=no")


def package(suffix):
    return max(PACKAGES.glob(f"muster*{suffix}"), key=lambda path: path.stat().st_mtime)


@contextmanager
def own_control_group():
    """Yields the start of a command that forks into a new group, and sees no other."""
    top = subprocess.check_output(["findmnt", "-nft", "cgroup2", "-o", "TARGET"], text=True).strip()
    current = Path("/proc/self/cgroup").read_text().split("0::/")[1].strip()
    group = Path(top, current, f"muster-test-{os.getpid()}")
    group.mkdir()
    script = (
        f"echo $$ >{group}/cgroup.procs && mount --bind {group} /sys/fs/cgroup && "
        'mount -t tmpfs run /run && exec unshare --cgroup --pid --fork --mount-proc "$@"'
    )
    try:
        yield "unshare", "--mount", "sh", "-c", script, "sh"
    finally:
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)


class Root:
    def __init__(self, folder):
        self.folder = folder / "root"
        subprocess.check_call(["cp", "-a", f"{REPOSITORY}/.deps/debian12/.", self.folder])
        (self / "/srv/muster").mkdir()
        write_table(self / "/srv/muster/train.csv", 5000)
        (self / "/etc/hosts").write_text("127.0.0.1 localhost machine coordinator\n")
        (self / "/etc/hostname").write_text("machine\n")
        self._init = None
        self.run("useradd --create-home --uid 1000 user")

    def __truediv__(self, path):
        return self.folder / path.lstrip("/")

    def _enter(self, network):
        if self._init:
            return "nsenter", "--all", "--target", str(self._init)
        start = f"mount -t proc proc proc && mount --rbind /dev dev && {network}"
        spaces = ("--mount", "--pid", "--fork", "--kill-child", *(["--net"] * (network != "true")))
        return "unshare", *spaces, "sh", "-c", f'{start} && exec chroot . "$@"', "sh"

    def run(self, script, user="root", network="ip link set lo up"):
        """Runs a shell script in its user's home, with only loopback, and returns its output."""
        shell = ("runuser", "-u", user, "--", "bash", "-euo", "pipefail", "-c", f"cd; {script}")
        result = subprocess.run(
            [*self._enter(network), *shell],
            cwd=self.folder,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            timeout=600,
        )
        assert result.returncode == 0, result.stdout
        return result.stdout

    def install(self, *packages):
        """Takes names, or the path of a .deb."""
        names = [shutil.copy(p, self / "/opt") if isinstance(p, Path) else p for p in packages]
        words = " ".join(name.removeprefix(str(self.folder)) for name in names)
        apt = "apt-get -qq -o Dpkg::Options::=--force-unsafe-io"
        self.run(f"{apt} update; {apt} install --no-install-recommends {words}", network="true")

    @contextmanager
    def booted(self):
        """Runs systemd in it, with only loopback."""
        boot = (*NSPAWN, "--private-network", "--hostname=machine", "--boot", "-D", self.folder)
        with (
            own_control_group() as grouped,
            subprocess.Popen(
                [*grouped, *boot, "systemd.show_status=no"], stdin=subprocess.DEVNULL
            ) as spawner,
        ):

            def find_init():
                assert spawner.poll() is None
                for nspawn in children_of(spawner.pid):
                    for pid in children_of(nspawn):
                        if Path(f"/proc/{pid}/root/run/systemd/private").exists():
                            return pid

            try:
                self._init = wait_for(find_init)
                self.run("systemctl is-system-running --wait || true")
                yield
            finally:
                self._init = None
                for nspawn in children_of(spawner.pid):
                    os.kill(nspawn, signal.SIGTERM)
