"""The systemd units, the Slurm example and the Compose file, on a system that has the .deb."""

import json
import os
import shlex
import subprocess

import pytest
from debian_root import TRAIN, package
from harness import REPOSITORY

UNITS = "muster-coordinator.service muster-worker.service"
SLURM_CONF = """
ClusterName=test
SlurmctldHost=machine(127.0.0.1)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/%n
SlurmdPidFile=/run/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
NodeName=a NodeHostname=machine NodeAddr=127.0.0.1 Port=6821
NodeName=b NodeHostname=machine NodeAddr=127.0.0.1 Port=6822
PartitionName=all Nodes=a,b Default=YES
"""


@pytest.fixture(autouse=True)
def journal(machine):
    """Shown with a failure."""
    yield
    print(machine.run("journalctl --cursor-file=/run/shown --output=cat | sed /pam_unix/d"))


def test_the_units_are_valid_and_confined(machine):
    assert machine.run(f"systemd-analyze verify {UNITS} 2>&1") == ""
    for unit in UNITS.split():
        machine.run(f"systemd-analyze security --threshold=25 {unit}")


def test_the_units_train_over_tls_and_outlast_an_upgrade(machine, model):
    assert machine.run(f"systemctl is-enabled {UNITS} || true").split() == ["disabled"] * 2
    assert "CREDENTIALS" in machine.run(
        "systemctl start muster-coordinator || systemctl status muster-coordinator || true"
    )
    machine.run("systemctl stop muster-coordinator; systemctl reset-failed")

    machine.run(f"muster credentials /etc/muster >muster.env; systemctl enable --now {UNITS}")
    cluster = "source muster.env; export MUSTER_COORDINATOR=127.0.0.1:7420"
    train = f"{cluster}; timeout 60 muster {TRAIN} -o model.txt >/dev/null; cat model.txt"
    assert machine.run(train) == model
    machine.run("! muster status --insecure", user="user")

    def pids():
        return set(machine.run(f"systemctl show --value -p MainPID {UNITS}").split())

    before = pids()
    machine.run(f"dpkg --install /opt/{package('.deb').name}")
    assert not pids() & {"0", *before}
    assert machine.run(train) == model
    jobs = json.loads(machine.run(f"{cluster}; muster job list --json"))
    assert [job["state"] for job in jobs] == ["succeeded"] * 2
    machine.run(f"systemctl disable --now {UNITS}; ! systemctl is-failed {UNITS}")
    machine.run("rm -r /etc/muster /var/lib/muster")


def test_the_slurm_example_trains_on_two_nodes(machine, model):
    (machine / "/etc/slurm/slurm.conf").write_text(SLURM_CONF)
    (machine / "/etc/slurm/cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # Never used.
    # Slurm resolves no address on a machine that has only 127.0.0.1.
    machine.run("ip address add 127.0.0.2/8 dev lo; systemctl start slurmctld")
    for node in "ab":
        machine.run(f"mkdir /var/lib/slurm/{node}; slurmd -N {node}")
    machine.run("timeout 20 sh -c 'until sinfo -h -o %D%t | grep -x 2idle; do sleep 0.2; done'")
    submit = "sbatch --wait --nodes 2 -o log /usr/share/doc/muster/deploy/slurm/train.sbatch"
    arguments = TRAIN.removeprefix("train /srv/muster/")
    script = f"mkdir job; cd job; cp /srv/muster/* .; {submit} {arguments} -o model.txt --json"
    machine.run(f"{script} || {{ cat log; false; }}", user="user")
    job = machine / "/home/user/job"
    assert '"workers":2' in (job / "log").read_text()
    assert (job / "model.txt").read_text() == model
    assert sorted(path.name for path in job.iterdir()) == ["log", "model.txt", "train.csv"]


def compose_services(*files):
    command = [REPOSITORY / ".deps/compose/bin/docker-compose", "--profile", "command"]
    command += [f"--file={REPOSITORY}/deploy/compose/{name}" for name in files]
    variables = os.environ | {"MUSTER_USER": "1000:1000", "MUSTER_DATA": "/srv/muster"}
    rendered = subprocess.check_output([*command, "config", "--format=json"], env=variables)
    return json.loads(rendered)["services"]


def test_the_compose_services_train_over_tls(machine, model):
    """With no Docker engine, each service is a transient unit that has its user and volumes."""
    services = compose_services("compose.yaml")

    def start(name, *options, command=None):
        service = services[name]
        user = service["user"].split(":")[0]
        words = ["systemd-run", "--quiet", f"--uid={user}", "-pPrivateTmp=yes", *options]
        words += ["-pTemporaryFileSystem=/etc/muster:mode=755", "-pProtectSystem=yes"]
        words += [f"--setenv={key}={value}" for key, value in service["environment"].items()]
        for volume in service["volumes"]:
            if "source" in volume:
                source = volume["source"] if volume["target"] == "/data" else None
                source = source or f"/volumes/{os.path.basename(volume['source'])}"
                (machine / source).mkdir(parents=True, exist_ok=True)
                kind = "BindReadOnlyPaths" if volume.get("read_only") else "BindPaths"
                words.append(f"-p{kind}={source}:{volume['target']}")
        words += command or [*(service["entrypoint"] or ["muster"]), *service["command"]]
        return machine.run(shlex.join(words))

    tokens = set()
    for _ in range(2):
        start("prepare", "--wait", "--pipe")
        tokens.add((machine / "/volumes/admin/admin.token").read_text())
    assert len(tokens) == 1
    start("coordinator", "--unit=coordinator")
    probe = shlex.join(services["coordinator"]["healthcheck"]["test"][1:])
    patient = ["timeout", "20", "sh", "-c", f"until {probe}; do sleep 0.2; done"]
    start("coordinator", "--wait", command=patient)
    start("worker", "--unit=worker")
    train = ["muster", *TRAIN.replace("/srv/muster", "/data").split(), "-o", "/out/model.txt"]
    machine.run("install -d -o user /volumes/compose")
    start("muster", "--wait", "--pipe", command=train)
    machine.run("systemctl stop worker coordinator")
    assert (machine / "/volumes/compose/model.txt").read_text() == model


def test_the_gpu_file_asks_for_all_gpus():
    worker = compose_services("compose.yaml", "gpu.yaml")["worker"]
    assert worker["deploy"]["resources"]["reservations"]["devices"][0]["count"] == -1
    assert worker["environment"]["MUSTER_DEVICE"] == "cuda"
