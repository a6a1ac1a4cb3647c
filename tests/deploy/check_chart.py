"""The chart, the plain manifests and the examples, on a cluster. Run by scripts/test-deploy."""

import json
import os
import re
import signal
import sys
import time
import urllib.error
from contextlib import ExitStack, closing

import pytest
from container import Image
from control_plane import ControlPlane, run
from harness import REPOSITORY, children_of, wait_for
from kubelet import Kubelet
from namespace import CHART, MANIFESTS, Site, core

CPU = ("--values", CHART / "values-cpu.yaml")
IMAGES = ("cpu", "gpu", "example")
CPU_NODES, GPU_NODES = ["node7", "node66"], ["gpu1", "gpu2"]
JOB = ("train", "/data/train.csv", "--label=y", "--objective=binary", "--output=/tmp/model.txt")


def add_node(api, name, gpus):
    taints = [{"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}] if gpus else []
    capacity = {"cpu": 32, "memory": "256Gi", "pods": 110, "nvidia.com/gpu": gpus}
    labels = {"kubernetes.io/hostname": name}
    node = core("Node", name, labels, spec={"taints": taints}, status={"capacity": capacity})
    api.call("POST", "/api/v1/nodes", node)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        api = stack.enter_context(closing(ControlPlane(tmp_path_factory.mktemp("control-plane"))))
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("KUBECONFIG", str(api.kubeconfig))
        patch.setenv("KUBECACHEDIR", str(api.folder / "cache"))
        for name in CPU_NODES + GPU_NODES:
            add_node(api, name, 8 if name in GPU_NODES else 0)
        images = {name: stack.enter_context(closing(Image(name))) for name in IMAGES}
        kubelet = Kubelet(api, images, tmp_path_factory.mktemp("pods"))
        yield api, stack.enter_context(closing(kubelet)), images


@pytest.fixture
def site(cluster, tmp_path):
    with closing(Site(cluster, tmp_path)) as site:
        yield site


def test_cpu_workers_pass_their_probes_and_train_over_tls(site):
    limits = "--set=workers.resources.limits.cpu=1,workers.resources.limits.memory=2Gi"
    site.helm(*CPU, limits, "--wait")
    site.await_workers(2)
    coordinator, workers = site.coordinator, site.pods("muster-worker", 2)
    assert coordinator.passes("livenessProbe")
    assert "--tls-ca" in coordinator.exec("env", "-i", "/opt/muster/bin/muster", "health", status=1)
    assert "token" in coordinator.exec("env", "MUSTER_TOKEN_FILE=", "muster", "status", status=1)
    world = json.loads(coordinator.exec("muster", "world", "create", "all", "--json"))
    assert [member["host"] for member in world["members"]] == CPU_NODES
    coordinator.exec("muster", "world", "destroy", "all")

    (client,) = site.run_example("train", 1)
    assert site.status()["jobs"][0]["workers"] == 2
    assert all("threads for this job: 1\n" in worker.log.read_text() for worker in workers)
    alone = workers[0].exec(
        "sh", "-c", f"env -i /opt/muster/bin/muster {' '.join(JOB)} >&2; cat /tmp/model.txt"
    )
    assert (site.data / "model.txt").read_text() == alone
    assert client.env["JOB_UID"] == site.status()["jobs"][0]["id"]


def test_a_job_outlasts_an_eviction_and_an_upgrade(site):
    site.helm(*CPU, "--wait")
    site.await_workers(2)
    secrets = site.secrets()
    # The job never ends, so its client is stopped once it has submitted.
    endless = ("-pnum_iterations=1000000", "-pnum_leaves=2", "--threads=1")
    site.coordinator.exec("timeout", "1", "muster", *JOB, *endless, status=124)

    def await_progress(workers):
        first = site.status()["jobs"][0]["round"]
        wait_for(
            lambda: (job := site.status()["jobs"][0])["round"] > first and job["workers"] == workers
        )

    def evict(pod):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        site.api.call("POST", f"{pod.path}/eviction", eviction)

    first, second = site.pods("muster-worker", 2)
    run("kubectl", "cordon", first.spec["nodeName"])
    try:
        evict(first)
        assert first.process.wait(10) == 0 and "has drained" in first.log.read_text()
        await_progress(workers=1)
        with pytest.raises(urllib.error.HTTPError, match="Too Many Requests"):
            evict(second)
    finally:
        run("kubectl", "uncordon", first.spec["nodeName"])

    site.helm(*CPU, "--set=logFormat=json", "--wait")
    site.await_workers(2)
    await_progress(workers=2)
    assert site.secrets() == secrets
    for pod in site.pods("muster", 3):
        assert json.loads(pod.log.read_text().splitlines()[-1])


def test_workers_follow_a_coordinator_that_was_long_gone(site):
    site.helm(*CPU, "--set=coordinator.lease=5", "--wait")
    before, address = site.await_workers(2), site.coordinator.link.address
    site.kubectl("scale", "statefulset/muster-coordinator", "--replicas=0")
    wait_for(lambda: not site.kubelet.pods(site.name, "muster-coordinator"))
    assert not site.pods("muster-worker", 2)[0].passes("readinessProbe")
    time.sleep(45)  # Left to itself, gRPC would by now pause for longer than the lease.
    site.kubectl("scale", "statefulset/muster-coordinator", "--replicas=1")
    assert sorted(site.await_workers(2), key=str) == sorted(before, key=str)
    assert site.coordinator.link.address != address
    site.run_example("train", 1)


def test_workers_follow_a_coordinator_that_vanished_without_a_word(site):
    site.helm(*CPU, "--wait")
    site.await_workers(2)
    old = site.coordinator
    run(*old.link.enter, "ip", "address", "flush", "dev", "eth0")
    site.kubectl("delete", "pod", old.name)
    site.await_replacement([old])
    site.await_workers(2)
    site.run_example("train", 1)


def test_added_tokens_are_kept_until_the_set_is_replaced(site):
    site.helm(*CPU, "--wait")
    tokens = site.secrets()["muster-coordinator"]["tokens"].decode() + "0123456789abcdef viewer\n"
    patch = json.dumps({"stringData": {"tokens": tokens}})
    site.kubectl("patch", "secret", "muster-coordinator", "--patch", patch)
    site.helm("--reuse-values")
    before = site.secrets()
    assert before["muster-coordinator"]["tokens"].decode() == tokens

    old = site.pods("muster", 3)
    site.kubectl("delete", "secret", "muster-coordinator")
    site.helm("--reuse-values")
    site.kubectl("rollout", "restart", "statefulset/muster-coordinator", "deployment/muster-worker")
    for name, files in site.secrets().items():
        assert not files.items() & before[name].items()
    site.await_replacement(old)
    site.await_workers(2)


def test_no_rollback_upgrade_or_uninstall_touches_the_secrets(site):
    site.helm("--set=workers.nodes=0", "--wait")
    assert "kind: Secret" not in run("helm", "get", "manifest", "muster", *site.option)
    site.kubectl("delete", "secret", "muster-coordinator")
    site.helm("--reuse-values")
    for name, file in ("muster-coordinator", "tokens"), ("muster-viewer", "viewer.token"):
        patch = json.dumps({"stringData": {file: "0123456789abcdef"}})
        site.kubectl("patch", "secret", name, "--patch", patch)
    secrets = site.secrets()
    assert len(secrets) == 5

    for revision in 1, 2:
        run("helm", "rollback", "muster", revision, *site.option)
        assert site.secrets() == secrets
    for create in "false", "true":
        site.helm("--reuse-values", f"--set=credentials.create={create}")
        assert site.secrets() == secrets
    run("helm", "uninstall", "muster", *site.option)
    wait_for(lambda: not site.api.get(f"/api/v1/namespaces/{site.name}/pods")["items"])
    site.helm("--set=workers.nodes=0", "--wait")
    assert site.secrets() == secrets
    site.kubectl("delete", "secret", "-l", "app.kubernetes.io/instance=muster")
    assert not site.secrets()


def test_other_hosts_need_a_new_set(site):
    site.helm("--set=workers.nodes=0,credentials.hosts={a.example,b.example}", "--wait")
    site.helm("--reuse-values", "--set=credentials.hosts={b.example,a.example}")
    change = ("--reuse-values", "--set=credentials.hosts={c.example}")
    assert "delete secret muster-coordinator" in site.helm(*change, status=1)
    own = "--set=credentials.create=false"
    assert "needs credentials.create" in site.helm(*change, own, status=1)
    site.kubectl("delete", "secret", "muster-coordinator")
    site.helm(*change)
    certificate = site.secrets()["muster-coordinator"]["coordinator.crt"].decode()
    check = ("openssl", "x509", "-noout", "-checkhost", "c.example")
    assert "does match" in run(*check, input=certificate)


def test_a_frozen_coordinator_fails_its_liveness_probe(site):
    site.helm("--set=workers.nodes=0", "--wait")
    (first_process,) = children_of(site.coordinator.process.pid)
    (pid,) = children_of(first_process)
    os.kill(pid, signal.SIGSTOP)
    alive = site.coordinator.passes("livenessProbe")
    os.kill(pid, signal.SIGCONT)
    assert not alive


def test_only_workers_reach_a_workers_ports(site):
    site.helm(*CPU, "--wait")
    first, second = site.pods("muster-worker", 2)
    listen = "import socket, subprocess, sys; s = socket.create_server(('', 40000)); "
    connect = f"import socket; socket.create_connection(('{first.link.address}', 40000), 2)"
    for pod, status in [(second, 0), (site.coordinator, 1)]:
        command = [*pod.link.enter, sys.executable, "-c", connect]
        program = listen + f"sys.exit(subprocess.call({command}))"
        run(*first.link.enter, sys.executable, "-c", program, status=status)


def test_gpu_workers_take_whole_nodes(site):
    site.helm("--set=workers.nodes=3")
    workers = site.pods("muster-worker", 2)
    assert [pod.spec["nodeName"] for pod in workers] == GPU_NODES
    assert site.coordinator.spec["nodeName"] in CPU_NODES
    for pod in workers:
        assert pod.container["resources"]["limits"] == {"nvidia.com/gpu": "8"}
        assert pod.process.wait(60) == 1 and "no GPU is visible" in pod.log.read_text()

    secrets = site.secrets()
    site.kubectl("delete", "secret", "muster-worker")
    site.helm("--set=workers.nodes=2,workers.gpus=4")
    site.await_replacement(workers)
    assert (
        site.pods("muster-worker", 2)[0].container["resources"]["limits"]["nvidia.com/gpu"] == "4"
    )
    assert site.secrets() == secrets


def test_rdma_needs_a_privileged_namespace(site):
    rdma = ("--values", CHART / "values-rdma.yaml")
    manifests = run("helm", "template", "muster", CHART, *rdma)
    check = ("apply", "--dry-run=server", "-f", "-")
    assert "IPC_LOCK" in site.kubectl(*check, input=manifests, status=1)
    site.enforce("privileged")
    site.kubectl(*check, input=manifests)


def test_the_other_values_take_effect(site):
    site.kubectl("create", "secret", "generic", "s3", "--from-literal=AWS_REGION=eu-west-1")
    site.helm(*CPU, "--values", REPOSITORY / "tests/deploy/other-values.yaml", "--wait")
    site.await_workers(1)
    (worker,) = site.pods("muster-worker", 1)
    assert worker.env["AWS_REGION"] == "eu-west-1" and worker.env["NCCL_BUFFSIZE"] == "8388608"
    assert "s3://bucket/prefix" in worker.log.read_text()
    assert "TLS" in worker.exec(
        "env", "MUSTER_TLS_CERT=", "MUSTER_TLS_KEY=", "muster", "health", status=1
    )
    certificate = site.secrets()["muster-coordinator"]["coordinator.crt"].decode()
    for name in ("-checkhost muster.example.com", "-checkip 192.0.2.7"):
        assert "does match" in run("openssl", "x509", "-noout", *name.split(), input=certificate)


@pytest.mark.parametrize(
    "value",
    [
        "worker.nodes=2",
        "workers.gpus=-1",
        "workers.sharedMemory=8",
        "data.roots={/}",
        "image.repository=host:5000/muster:1",
    ],
)
def test_the_schema_refuses_a_wrong_value(value):
    assert "schema" in run("helm", "template", CHART, "--set", value, status=1)


def test_the_pod_monitor_can_scrape(site, tmp_path):
    site.kubectl("apply", "-f", REPOSITORY / "tests/deploy/pod-monitor-crd.yaml")
    site.kubectl("wait", "--for=condition=Established", "crd/podmonitors.monitoring.coreos.com")
    site.helm("--set=workers.nodes=0,podMonitor.enabled=true,credentials.mutualTls=true", "--wait")
    monitor = json.loads(site.kubectl("get", "podmonitor/muster-coordinator", "-o", "json"))
    (endpoint,) = monitor["spec"]["podMetricsEndpoints"]
    tls, pod = endpoint["tlsConfig"], site.coordinator

    def saved(reference):
        path = tmp_path / reference["key"]
        path.write_bytes(site.secrets()[reference["name"]][reference["key"]])
        return path

    (port,) = (p["containerPort"] for p in pod.container["ports"] if p["name"] == endpoint["port"])
    host = f"{tls['serverName']}:{port}"
    options = {
        "--resolve": f"{host}:{pod.link.address}",
        "--oauth2-bearer": saved(endpoint["authorization"]["credentials"]).read_text(),
        "--cacert": saved(tls["ca"]["secret"]),
        "--cert": saved(tls["cert"]["secret"]),
        "--key": saved(tls["keySecret"]),
        "--url": f"{endpoint['scheme']}://{host}{endpoint['path']}",
    }
    words = [word for option in options.items() for word in option]
    assert "muster_" in run(*pod.link.enter, "curl", "--fail", "--noproxy", "*", *words)


def test_a_users_program_runs_on_two_nodes(site):
    site.helm("--set=workers.nodes=0", "--wait")
    first, second = (pod.log.read_text() for pod in site.run_example("program", 2))
    assert re.search(r"rank 0 \S+=8 \S+=28\n", first)
    assert re.search(r"rank 15 \S+=22 \S+=92\n", second)


def test_the_plain_manifests_are_the_charts(tmp_path):
    run(MANIFESTS / "generate", tmp_path)
    for name in ("gpu.yaml", "cpu.yaml"):
        assert (MANIFESTS / name).read_text() == (tmp_path / name).read_text()


def test_the_plain_manifests_make_a_cluster(site):
    image = site.images["cpu"]
    words = ["muster", "credentials", "set", "--host", "muster-coordinator"]
    run(*image.command(words, mounts=[(site.data, "/data", False)]))
    run(MANIFESTS / "make-secrets", site.data / "set", site.name)
    site.kubectl("apply", "--dry-run=server", "-f", MANIFESTS / "gpu.yaml")
    site.kubectl("apply", "-f", MANIFESTS / "cpu.yaml")
    site.await_workers(2)
    site.coordinator.exec("muster", "check")
