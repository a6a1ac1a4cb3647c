"""A real Kubernetes control plane on loopback: etcd, API server, controllers and scheduler."""

import json
import secrets
import ssl
import subprocess
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

from harness import wait_for

# The tests have a network namespace to themselves, so the usual ports are free.
SERVER = "https://127.0.0.1:6443"
CONTROLLERS = (
    "deployment,replicaset,statefulset,job,disruption,garbagecollector,namespace,serviceaccount,"
    "persistentvolume-binder,pvc-protection"
)


def run(*command, status=0, **options):
    """Returns the command's output, or its complaint if it is meant to fail."""
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=120, **options
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr if status else result.stdout


class ControlPlane:
    """`kubeconfig` names its administrator."""

    def __init__(self, folder: Path):
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"
        self._token = secrets.token_hex()
        self._processes = []
        (folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        run("openssl", "genrsa", "-out", folder / "accounts.key", 2048)
        self._start("etcd", "--unsafe-no-fsync")
        self._start(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            "--cert-dir=.",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            f"--service-account-issuer={SERVER}",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.96.0.0/24",
            # Nothing here would lift the taint that marks a new node as not ready.
            "--disable-admission-plugins=TaintNodesByCondition",
        )
        wait_for(self._is_ready)
        cluster = {"server": SERVER, "certificate-authority": "apiserver.crt"}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps(config))
        common = (f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0")
        self._start("kube-controller-manager", *common, f"--controllers={CONTROLLERS}")
        self._start("kube-scheduler", *common)

    def _start(self, *command):
        with open(self.folder / f"{command[0]}.log", "w") as log:
            self._processes.append(subprocess.Popen(command, cwd=self.folder, stderr=log))

    def _is_ready(self):
        with suppress(OSError):
            self._tls = ssl.create_default_context(cafile=self.folder / "apiserver.crt")
            return self.call("GET", "/readyz")

    def call(self, method, path, body=None):
        """Returns the answer's text, or None if the object is absent. A refusal is an HTTPError."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": kind}
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(SERVER + path, data, headers, method=method)
        try:
            with urllib.request.urlopen(request, context=self._tls) as answer:
                return answer.read()
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise

    def get(self, path):
        return json.loads(self.call("GET", path) or "null")

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
