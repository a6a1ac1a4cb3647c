"""A cluster with a status page, for the tests of that page and of the metrics."""

import http.client
import json
import re
from urllib.parse import urlsplit

from harness import PATIENCE_SECONDS, Cluster, wait_for

GRANTS = {
    "admin-0123456789": "admin",
    "viewer-0123456789": "viewer",
    "team-viewer-0123456789": "viewer red",
    "worker-0123456789": "worker",
    "member-0123456789": "member",
}
ADMIN, VIEWER, TEAM_VIEWER, WORKER, MEMBER = GRANTS
MARKUP = """<img src=x onerror="document.title='run'">\\{a="b"}&amp;"""
ENDLESS = ("-p", "num_iterations=1000000", "-p", "learning_rate=1e-4", "-p", "num_leaves=4")


def fetch(url, headers, method="GET", tls=None):
    """Returns the response, with its `body`."""
    parts = urlsplit(url)
    if tls:
        connection = http.client.HTTPSConnection(parts.netloc, context=tls)
    else:
        connection = http.client.HTTPConnection(parts.netloc)
    connection.timeout = PATIENCE_SECONDS
    try:
        connection.request(method, url.partition(parts.netloc)[2], headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        return response
    finally:
        connection.close()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class WatchedCluster(Cluster):
    def __init__(self, muster, *options):
        super().__init__(muster)
        self.write_tokens(GRANTS)
        (muster.folder / "admin.token").write_text(ADMIN)
        self.start_coordinator(*options)

    def write_tokens(self, grants):
        new = self.muster.folder / "tokens.new"
        new.write_text("".join(f"{token} {grant}\n" for token, grant in grants.items()))
        new.rename(new.with_suffix(""))

    def start_coordinator(self, *options):
        super().start_coordinator("--tokens", "tokens", "--http", "127.0.0.1:0", *options)
        self.url = self.coordinator.stdout.readline().split()[-1]

    @property
    def option(self):
        return *super().option, "--token-file", self.muster.folder / "admin.token"

    def add_hosts(self, hosts, *options):
        """Starts a worker for each name."""
        expected = len(self.overview()["status"]["workers"]) + len(hosts)
        command = ("worker", *self.option, "--device", "cpu", "--threads", 1, *options)
        for host in hosts:
            self.muster.start(*command, "--host", host, stderr=None)
        wait_for(lambda: len(self.overview()["status"]["workers"]) == expected)

    def get(self, path, token=VIEWER):
        response = fetch(self.url + path, bearer(token))
        assert response.status == 200, response.body
        return response.body.decode()

    def overview(self, token=VIEWER):
        return json.loads(self.get("overview", token))

    def history(self, job):
        return json.loads(self.get(f"history?{job}"))

    def metrics(self, token=VIEWER):
        """By name and labels, less the prefix."""
        samples = re.findall(r"^muster_(.*) (\S+)$", self.get("metrics", token), re.MULTILINE)
        return {series: float(value) for series, value in samples}

    def pids_of(self, world):
        """By rank. Empty unless the world is running."""
        worlds = [one for one in self.overview()["status"]["worlds"] if one["name"] == world]
        return [member["pid"] for one in worlds for member in one["members"]]

    def await_round(self, job, round):
        wait_for(lambda: self.metrics().get(f'job_round{{id="{job}"}}', 0) >= round)
