"""A test's own part of the cluster."""

import base64
import json
import os
import re

from control_plane import run
from harness import REPOSITORY, wait_for, write_table

CHART = REPOSITORY / "deploy/helm/muster"
MANIFESTS = REPOSITORY / "deploy/kubernetes"


def apply(*items, options=()):
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    run("kubectl", "apply", *options, "-f", "-", input=text)


def core(kind, name, labels=None, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": labels}} | fields


class Site:
    """A namespace under the restricted profile, with a claim `datasets` that holds train.csv."""

    def __init__(self, cluster, folder):
        self.api, self.kubelet, self.images = cluster
        self.name = re.sub("[^a-z0-9]+", "-", folder.name)
        self.option = ("--namespace", self.name)
        self.data = folder / "data"
        apply(core("Namespace", self.name))
        self.enforce("restricted")
        self._add_volume(folder / "state", "state-muster-coordinator-0", "ReadWriteOnce")
        size = self._add_volume(self.data, "datasets", "ReadWriteMany")
        claim = {"accessModes": ["ReadWriteMany"], "resources": {"requests": size}}
        apply(core("PersistentVolumeClaim", "datasets", spec=claim), options=self.option)
        write_table(self.data / "train.csv", 2000)
        os.chown(self.data, 65532, -1)

    def _add_volume(self, folder, claim, mode):
        folder.mkdir()
        spec = {
            "capacity": {"storage": "10Gi"},
            "accessModes": [mode],
            "hostPath": {"path": str(folder)},
            "claimRef": {"namespace": self.name, "name": claim},
        }
        apply(core("PersistentVolume", f"{self.name}-{folder.name}", spec=spec))
        return spec["capacity"]

    def enforce(self, level):
        labels = [f"pod-security.kubernetes.io/{mode}={level}" for mode in ("enforce", "warn")]
        run("kubectl", "label", "--overwrite", "namespace", self.name, *labels)

    def kubectl(self, *arguments, **options):
        return run("kubectl", *self.option, "--warnings-as-errors", *arguments, **options)

    def helm(self, *arguments, **options):
        """Installs or upgrades."""
        command = ("helm", "upgrade", "--install", "muster", CHART, *self.option, "--timeout=60s")
        return run(*command, "--set=data.claim=datasets", *arguments, **options)

    def secrets(self):
        items = self.api.get(f"/api/v1/namespaces/{self.name}/secrets")["items"]
        return {
            item["metadata"]["name"]: {k: base64.b64decode(v) for k, v in item["data"].items()}
            for item in items
            if item["type"] == "Opaque"
        }

    def pods(self, prefix, count):
        return wait_for(lambda: len(pods := self.kubelet.pods(self.name, prefix)) == count and pods)

    @property
    def coordinator(self):
        return self.pods("muster-coordinator", 1)[0]

    def status(self):
        return json.loads(self.coordinator.exec("muster", "status", "--json"))

    def await_workers(self, count):
        self.kubectl("rollout", "status", "statefulset/muster-coordinator", "--timeout=60s")
        return wait_for(lambda: len(found := self.status()["workers"]) == count and found)

    def await_replacement(self, pods):
        wait_for(lambda: set(pods).isdisjoint(self.kubelet.pods(self.name)))

    def run_example(self, name, count):
        self.kubectl("create", "-f", MANIFESTS / f"examples/{name}.yaml")
        pods = self.pods(name, count)
        for pod in pods:
            assert pod.process.wait(60) == 0, pod.log.read_text()
        self.kubectl("wait", "--for=condition=Complete", f"job/{name}")
        return pods

    def close(self):
        for pod in self.kubelet.pods(self.name):
            print(f"--- {pod.name}\n{pod.log.read_text()}")
        self.kubectl("delete", "deployments,statefulsets,jobs,pods", "--all", "--wait=false")
        wait_for(lambda: not self.api.get(f"/api/v1/namespaces/{self.name}/pods")["items"])
