"""Stands in for a cluster's network: a namespace for each pod, Services' names, and policies."""

import itertools
import socket
import struct
import subprocess
import threading

from control_plane import run

NAME_SERVER = "10.244.0.1"


def namespace_of(pod):
    return pod["metadata"]["namespace"]


def resolver_file(pod):
    search = f"{namespace_of(pod)}.svc.cluster.local svc.cluster.local cluster.local"
    return f"nameserver {NAME_SERVER}\nsearch {search}\noptions ndots:5\n"


def selects(selector, item):
    return selector.get("matchLabels", {}).items() <= item["metadata"].get("labels", {}).items()


class Link:
    """A pod's place in the network. Commands run there if they start with `enter`."""

    def __init__(self, pod, number):
        self.pod = pod
        self.address = f"10.244.0.{number}"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.holder = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec cat"], **pipes)
        self.holder.stdout.readline()
        self.enter = ["nsenter", "--net", "--target", str(self.holder.pid)]
        port = f"link add pod{number} up master pods type veth peer name eth0 netns"
        run("ip", *port.split(), self.holder.pid)
        setup = f"link set lo up\nlink set eth0 up\naddress add {self.address}/24 dev eth0"
        run(*self.enter, "ip", "-batch", "-", input=setup)


class PodNetwork:
    """A Service's name stands for its pod's own address, so it moves when the pod is replaced."""

    def __init__(self, api):
        self._api = api
        self._links = []
        self._numbers = itertools.count(2)
        self._lock = threading.Lock()
        bridge = "link add pods address 02:00:00:00:00:01 up type bridge"
        run("ip", "-batch", "-", input=f"{bridge}\naddress add {NAME_SERVER}/24 dev pods")
        self._names = socket.socket(type=socket.SOCK_DGRAM)
        self._names.bind((NAME_SERVER, 53))
        threading.Thread(target=self._serve_names, daemon=True).start()

    def attach(self, pod):
        with self._lock:
            link = Link(pod, next(self._numbers))
            self._links.append(link)
            for other in self._links:
                self._confine(other)
            return link

    def detach(self, link):
        with self._lock:
            self._links.remove(link)
            link.holder.communicate()

    def _look_up(self, labels):
        if labels[2:] != ["svc", "cluster", "local"]:
            return None
        service = self._api.get(f"/api/v1/namespaces/{labels[1]}/services/{labels[0]}")
        for link in self._links if service else []:
            selector = {"matchLabels": service["spec"]["selector"]}
            if namespace_of(link.pod) == labels[1] and selects(selector, link.pod):
                return link.address

    def _serve_names(self):
        """Just enough of DNS: A records, and NXDOMAIN."""
        while True:
            query, client = self._names.recvfrom(512)
            labels, end = [], 12
            while length := query[end]:
                labels.append(query[end + 1 : end + 1 + length].decode())
                end += 1 + length
            address, record = self._look_up(labels), b""
            if address and query[end + 1 : end + 3] == b"\0\1":
                record = struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(address)
            header = struct.pack("!5H", 0x8180 if address else 0x8183, 1, bool(record), 0, 0)
            self._names.sendto(query[:2] + header + query[12 : end + 5] + record, client)

    def _confine(self, link):
        path = f"/apis/networking.k8s.io/v1/namespaces/{namespace_of(link.pod)}/networkpolicies"
        policies = [item["spec"] for item in self._api.get(path)["items"]]
        policies = [policy for policy in policies if selects(policy["podSelector"], link.pod)]
        if not policies:
            return
        rules = ["iif lo accept", "ct state established accept"]
        for rule in (rule for policy in policies for rule in policy["ingress"]):
            ports = ",".join(str(port.get("port", "1-65535")) for port in rule["ports"])
            rules += [
                f"ip saddr {other.address} tcp dport {{ {ports} }} accept"
                for other in self._links
                if any(self._admits(peer, other.pod, link.pod) for peer in rule["from"])
            ]
        chain = "\n".join(["type filter hook input priority 0", *rules, "drop"])
        ruleset = f"flush ruleset\ntable ip pod {{ chain input {{\n{chain}\n}}\n}}"
        run(*link.enter, "nft", "-f", "-", input=ruleset)

    def _admits(self, peer, source, target):
        if "namespaceSelector" in peer:
            namespace = self._api.get(f"/api/v1/namespaces/{namespace_of(source)}")
            near = selects(peer["namespaceSelector"], namespace)
        else:
            near = namespace_of(source) == namespace_of(target)
        return near and selects(peer.get("podSelector", {}), source)
