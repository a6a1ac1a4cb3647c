"""Running a command in an image that scripts/test-deploy has built."""

import json
from pathlib import Path

from control_plane import run


class Image:
    def __init__(self, variant):
        name = f"localhost/muster-test:{variant}"
        config = json.loads(run("buildah", "inspect", "--type=image", name))["OCIv1"]["config"]
        self.entrypoint = config["Entrypoint"]
        self.user = config["User"]
        self.folder = config["WorkingDir"]
        self.env = dict(entry.split("=", 1) for entry in config["Env"])
        self._container = run("buildah", "from", "--pull-never", name).strip()
        self.root = Path(run("buildah", "mount", self._container).strip())

    def command(self, words, *, user=None, env=None, mounts=(), hostname="container"):
        """A command line that runs `words` as the first process of a container with a read-only
        root and no privileges. `mounts` holds a source, a target and whether it is read-only."""
        uid, gid = (user or self.user).split(":")
        line = ["bwrap", "--ro-bind", self.root, "/", "--proc", "/proc", "--dev", "/dev"]
        line += ["--unshare-pid", "--as-pid-1", "--unshare-ipc", "--unshare-cgroup"]
        line += ["--unshare-uts", "--hostname", hostname, "--chdir", self.folder, "--clearenv"]
        for source, target, read_only in mounts:
            mount_point = self.root / target.lstrip("/")
            if source.is_dir():
                mount_point.mkdir(parents=True, exist_ok=True)
            elif not mount_point.exists():
                mount_point.touch()
            line += ["--ro-bind" if read_only else "--bind", source, target]
        for name, value in (self.env | (env or {})).items():
            line += ["--setenv", name, value]
        line += ["setpriv", "--reuid", uid, "--regid", gid, "--clear-groups", "--no-new-privs"]
        return [*line, "--inh-caps=-all", "--bounding-set=-all", *words]

    def close(self):
        run("buildah", "rm", self._container)
