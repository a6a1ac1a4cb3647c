"""Stands in for the nodes' kubelets: runs each scheduled pod's container as local processes."""

import base64
import os
import re
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from control_plane import run
from harness import children_of
from pod_network import PodNetwork, namespace_of, resolver_file

PAUSE_SECONDS = 0.2


class Pod:
    """A pod of one container, which is never restarted. Its output goes to `log`."""

    def __init__(self, api, network, images, folder, pod):
        self.api, self.pod = api, pod
        self.name, self.spec = pod["metadata"]["name"], pod["spec"]
        self.namespace = f"/api/v1/namespaces/{namespace_of(pod)}"
        self.path = f"{self.namespace}/pods/{self.name}"
        (self.container,) = self.spec["containers"]
        self.image = images[self.container["image"].rsplit("-", 1)[1]]
        self.folder = folder / pod["metadata"]["uid"]
        self.folder.mkdir()
        self.log = self.folder / "log"
        self.link = network.attach(pod)
        self.env = self._environment()
        self.mounts = self._mounts()
        arguments = [
            re.sub(r"\$\((\w+)\)", lambda name: self.env[name[1]], word)
            for word in self.container.get("args", [])
        ]
        words = self.container.get("command", self.image.entrypoint) + arguments
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(self._inside(words), stdout=log, stderr=log)

    def exec(self, *words, **options):
        """As `kubectl exec`, but in a process tree of its own."""
        return run(*self._inside(words), **options)

    def passes(self, probe):
        if not (probe := self.container.get(probe)):
            return True
        command = self._inside(probe["exec"]["command"])
        result = subprocess.run(command, capture_output=True, timeout=probe["timeoutSeconds"])
        return result.returncode == 0

    def live(self):
        """Reports the pod's state until it is deleted, and then stops it."""
        phase, ready = "Pending", False
        while self._is_wanted():
            if phase == "Pending" and self.passes("startupProbe"):
                self._report(phase := "Running", ready)
            if phase == "Running" and self.process.poll() is not None:
                if self.spec["restartPolicy"] == "Never":
                    phase = "Failed" if self.process.returncode else "Succeeded"
                    self._report(phase, ready := False)
                elif ready:
                    self._report(phase, ready := False)
            elif phase == "Running" and not ready and self.passes("readinessProbe"):
                self._report(phase, ready := True)
            time.sleep(PAUSE_SECONDS)
        if self.process.poll() is None:
            os.kill(*children_of(self.process.pid), signal.SIGTERM)
            self.process.wait(self.spec["terminationGracePeriodSeconds"])

    def _is_wanted(self):
        # The server removes a pod that has finished without waiting for its kubelet.
        pod = self.api.get(self.path)
        return pod and "deletionTimestamp" not in pod["metadata"]

    def _report(self, phase, ready):
        now = datetime.now(UTC).strftime("%FT%TZ")
        condition = {"type": "Ready", "status": str(ready), "lastTransitionTime": now}
        status = {"phase": phase, "podIP": self.link.address, "conditions": [condition]}
        self.api.call("PATCH", f"{self.path}/status", {"status": status})

    def _inside(self, words):
        context = self.spec["securityContext"]
        user = f"{context['runAsUser']}:{context['runAsGroup']}"
        options = {"user": user, "env": self.env, "mounts": self.mounts, "hostname": self.name}
        return [*self.link.enter, *self.image.command(words, **options)]

    def _secret(self, name):
        data = self.api.get(f"{self.namespace}/secrets/{name}")["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def _environment(self):
        fields = {"spec.nodeName": self.spec["nodeName"], "status.podIP": self.link.address}
        for name, value in self.pod["metadata"].get("labels", {}).items():
            fields[f"metadata.labels['{name}']"] = value
        env = {}
        for source in self.container.get("envFrom", []):
            env |= self._secret(source["secretRef"]["name"])
        for entry in self.container.get("env", []):
            field = entry.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")
            env[entry["name"]] = entry.get("value") or fields.get(field, "")
        return env

    def _mounts(self):
        volumes = {volume["name"]: self._volume(volume) for volume in self.spec.get("volumes", [])}
        (self.folder / "resolv.conf").write_text(resolver_file(self.pod))
        return [
            (self.folder / "resolv.conf", "/etc/resolv.conf", True),
            (self._control_group(), "/sys/fs/cgroup", True),
        ] + [
            (volumes[mount["name"]], mount["mountPath"], mount.get("readOnly", False))
            for mount in self.container.get("volumeMounts", [])
        ]

    def _volume(self, volume):
        if claim := volume.get("persistentVolumeClaim"):
            bound = self.api.get(f"{self.namespace}/persistentvolumeclaims/{claim['claimName']}")
            found = self.api.get(f"/api/v1/persistentvolumes/{bound['spec']['volumeName']}")
            folder = Path(found["spec"]["hostPath"]["path"])
            if group := self.spec["securityContext"].get("fsGroup"):
                os.chown(folder, -1, group)
                folder.chmod(0o2775)
            return folder
        folder = self.folder / volume["name"]
        folder.mkdir()
        if secret := volume.get("secret"):
            for name, text in self._secret(secret["secretName"]).items():
                (folder / name).write_text(text)
                (folder / name).chmod(secret["defaultMode"])
        else:
            folder.chmod(0o777)
        return folder

    def _control_group(self):
        """Shows the limits, in whole cores and GiB, and does not enforce them."""
        folder = self.folder / "cgroup"
        folder.mkdir()
        limits = self.container["resources"].get("limits", {})
        if cores := limits.get("cpu"):
            (folder / "cpu.max").write_text(f"{int(cores) * 100000} 100000\n")
        if memory := limits.get("memory"):
            (folder / "memory.max").write_text(f"{int(memory.removesuffix('Gi')) << 30}\n")
        return folder


class Kubelet:
    def __init__(self, api, images, folder):
        self._api, self._images, self._folder = api, images, folder
        self._network = PodNetwork(api)
        self._pods = {}  # By uid.
        self._stopping = threading.Event()
        self._threads = ThreadPoolExecutor(64)
        self._watch = self._threads.submit(self._start_new_pods)

    def pods(self, namespace, prefix=""):
        """Those that have started and are not yet gone, by node."""
        pods = [
            pod
            for pod in list(self._pods.values())
            if namespace_of(pod.pod) == namespace and pod.name.startswith(prefix)
        ]
        return sorted(pods, key=lambda pod: pod.spec["nodeName"])

    def _start_new_pods(self):
        lives = {}
        while not self._stopping.wait(PAUSE_SECONDS):
            for pod in self._api.get("/api/v1/pods?fieldSelector=spec.nodeName!=")["items"]:
                if (uid := pod["metadata"]["uid"]) not in lives:
                    lives[uid] = self._threads.submit(self._run, pod)
        for life in lives.values():
            life.result()

    def _run(self, scheduled):
        uid = scheduled["metadata"]["uid"]
        pod = self._pods[uid] = Pod(self._api, self._network, self._images, self._folder, scheduled)
        pod.live()
        self._network.detach(pod.link)
        del self._pods[uid]
        self._api.call("DELETE", pod.path, {"gracePeriodSeconds": 0})

    def close(self):
        """Waits for the pods, which the caller has deleted, and raises what went wrong in any."""
        self._stopping.set()
        self._watch.result()
