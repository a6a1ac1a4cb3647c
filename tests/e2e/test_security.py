"""Tokens and TLS, on loopback."""

import itertools
import os
import queue
import re
import shutil
import socket
import stat
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import grpc
import pytest
from harness import PATIENCE_SECONDS, Cluster, Muster, children_of, wait_for
from long_jobs import ENDLESS
from raw_calls import CALLS, bearing, field, open_channel

Code = grpc.StatusCode
WORLD_CALLS = {call for call in CALLS if re.search("World|Group|Rank|Collective", call)}
GRANTS = {
    "admin-0123456789": "admin",
    "worker-0123456789": "worker",
    "member-0123456789": "member",
    "team-admin-0123456789": "admin red,team.*",
    "team-member-0123456789": "member red,team.*",
    "viewer-0123456789": "viewer",
}
ADMIN, WORKER, MEMBER, TEAM_ADMIN, TEAM_MEMBER, VIEWER = GRANTS
SHORT = ("-p", "num_iterations=3", "--output", "model.txt")


def registration(world=None, incarnation=b"12345678"):
    """A member's first request: as a worker, or to join a world of two."""
    role = field(5, field(1, world) + b"\x10\x02") if world else field(4, b"")
    return field(3, b"\x09" + incarnation + field(3, field(3, b"host") + b"\x28\x01") + role)


@contextmanager
def calling(address, call, token, request, later=()):
    """Yields a call's responses. On the wire, every kind of call is a stream."""
    with open_channel(address) as channel:
        yield channel.stream_stream(f"/muster.v1.Coordinator/{call}")(
            itertools.chain([request], later),
            metadata=bearing(token),
            timeout=PATIENCE_SECONDS,
        )


def outcome(cluster, call, token, request=b""):
    with calling(cluster.address, call, token, request) as responses:
        try:
            list(responses)
        except grpc.RpcError as error:
            return error.code()
    return Code.OK


def write_tokens(path, grants):
    """As an editor on Windows would save it."""
    lines = ["\ufeff# A comment", "", *(f"{token}\t{grant}" for token, grant in grants.items())]
    path.with_suffix(".new").write_text("\r\n".join(lines))
    path.with_suffix(".new").rename(path)


def start_guarded(muster, grants):
    write_tokens(muster.folder / "tokens", grants)
    cluster = Cluster(muster)
    cluster.start_coordinator("--tokens", "tokens")
    return cluster


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with closing(Muster(tmp_path_factory.mktemp("guarded"))) as muster:
        yield start_guarded(muster, GRANTS)


@pytest.mark.parametrize("token", [None, "x", ADMIN[:-1], ADMIN + "0", ADMIN.upper()])
def test_every_call_refuses_a_missing_or_wrong_token(guarded, token):
    assert {outcome(guarded, call, token) for call in CALLS} == {Code.UNAUTHENTICATED}


@pytest.mark.parametrize(
    ("token", "world", "allowed"),
    [
        (ADMIN, b"blue", set(CALLS)),
        (WORKER, b"red", {"Attend", "ReportExit"}),
        (MEMBER, b"red", set()),
        (TEAM_ADMIN, b"red", WORLD_CALLS | {"GetStatus"}),
        (TEAM_ADMIN, b"team.a", WORLD_CALLS | {"GetStatus"}),
        (TEAM_ADMIN, b"reddish", {"GetStatus"}),
        (TEAM_MEMBER, b"red", set()),
        (VIEWER, b"red", {"GetStatus"}),
    ],
)
def test_a_token_allows_only_the_calls_of_its_role(guarded, token, world, allowed):
    requests = {call: field(1, world) for call in WORLD_CALLS} | {"Attend": registration()}
    codes = {call: outcome(guarded, call, token, requests.get(call, b"")) for call in CALLS}
    assert {call for call in CALLS if codes[call] != Code.PERMISSION_DENIED} == allowed


def test_a_confined_token_joins_and_sees_only_its_worlds(muster):
    cluster = start_guarded(muster, GRANTS)

    def join(token, world, incarnation):
        return outcome(cluster, "Attend", token, registration(world, incarnation))

    assert join(TEAM_MEMBER, b"red", b"second.!") == Code.OK
    assert join(TEAM_MEMBER, b"blue", b"third..!") == Code.PERMISSION_DENIED
    assert join(WORKER, b"blue", b"third..!") == Code.PERMISSION_DENIED
    # Another member's incarnation is no way into its world.
    hang_up = queue.Queue()
    first = registration(b"blue", b"first..!")
    with calling(cluster.address, "Attend", MEMBER, first, iter(hang_up.get, None)) as events:
        next(events)
        stolen = join(TEAM_MEMBER, b"red", b"first..!")
        hang_up.put(None)
    assert stolen == Code.INVALID_ARGUMENT
    (muster.folder / "team").write_text(TEAM_ADMIN)
    status = muster.json("status", *cluster.option, "--token-file", "team")
    assert [world["name"] for world in status["worlds"]] == ["red"]


def test_the_queue_of_jobs_is_bounded(muster):
    write_tokens(muster.folder / "tokens", GRANTS)
    coordinator = muster.start(
        "coordinator", "--listen", "127.0.0.1:0", "--tokens", "tokens", stderr=subprocess.DEVNULL
    )
    address = coordinator.stdout.readline().split()[-1]
    job, auth = field(2, field(1, b"/data")), bearing(ADMIN)
    with open_channel(address) as channel:
        submit = channel.unary_unary("/muster.v1.Coordinator/SubmitJob")
        for _ in range(1000):
            submit(job, PATIENCE_SECONDS, auth)
        with pytest.raises(grpc.RpcError, match="1000 jobs are queued"):
            submit(job, PATIENCE_SECONDS, auth)
        with pytest.raises(grpc.RpcError, match="RESOURCE_EXHAUSTED(.|\n)*larger than max"):
            submit(bytes(5 << 20), PATIENCE_SECONDS, auth)


def test_tokens_are_replaced_under_a_running_worker(muster, train):
    old, new = "old-0123456789abcdef", "new-0123456789abcdef"
    cluster = start_guarded(muster, {ADMIN: "admin", old: "worker"})
    (muster.folder / "admin").write_text(ADMIN + "\r\n")
    (muster.folder / "worker").write_text(old)
    as_admin = (*cluster.option, "--token-file", "admin")
    worker = muster.start("worker", *cluster.option, "--device", "cpu", "--token-file", "worker")
    workers = wait_for(lambda: muster.json("status", *as_admin)["workers"])

    (muster.folder / "worker").write_text(new)
    write_tokens(muster.folder / "tokens", {ADMIN: "admin", new: "worker"})
    assert outcome(cluster, "ReportExit", new) == Code.OK
    assert outcome(cluster, "ReportExit", old) == Code.UNAUTHENTICATED
    muster.run(*train, *as_admin, *SHORT)
    assert muster.json("status", *as_admin)["workers"][0]["pid"] == workers[0]["pid"]

    write_tokens(muster.folder / "tokens", {ADMIN: "admin", new: "no-such-role"})
    assert outcome(cluster, "GetStatus", old) == Code.UNAUTHENTICATED
    assert outcome(cluster, "ReportExit", new) == Code.OK
    write_tokens(muster.folder / "tokens", {ADMIN: "admin"})
    log = muster.finish(worker, status=1).stderr
    assert "does not know this token" in log and old not in log and new not in log


@pytest.mark.parametrize("line", ["hush", "admin hush-0123456789abcdef", f"{ADMIN} admin hush!"])
def test_a_wrong_tokens_file_is_refused_and_not_shown(muster, line):
    (muster.folder / "tokens").write_text(f"{WORKER} worker\n{line}\n")
    run = muster.run("coordinator", "--listen", "127.0.0.1:0", "--tokens", "tokens", status=2)
    assert "tokens, line 2" in run.stderr and "hush" not in run.stderr


def test_a_user_needs_no_step_even_when_the_worker_starts_first(muster, train, monkeypatch):
    home = muster.folder / "home"
    monkeypatch.setenv("MUSTER_HOME", str(home))
    cluster = Cluster(muster)
    cluster.start_coordinator("--insecure")
    assert outcome(cluster, "GetStatus", None) == Code.OK and not home.exists()
    cluster.coordinator.terminate()
    muster.finish(cluster.coordinator)

    supervisor = cluster.start_worker()
    wait_for(lambda: children_of(supervisor.pid))
    cluster.start_coordinator()
    muster.run(*train, *cluster.option, *SHORT)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (home, *home.iterdir())] == [0o700, 0o600]
    assert outcome(cluster, "GetStatus", None) == Code.UNAUTHENTICATED
    stranger = {"MUSTER_HOME": str(muster.folder / "elsewhere")}
    assert "token" in muster.run("status", *cluster.option, env=stranger, status=1).stderr

    (home / "token").chmod(0o644)
    second = muster.run("coordinator", "--listen", "127.0.0.1:0", status=1)
    assert "open to other users" in second.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's socket")
def test_nothing_is_sent_to_another_users_process(empty_cluster, muster):
    """The stranger passes bytes on to a real coordinator, and so looks like one."""
    program = f"""
import os, signal, relay
os.setuid(65534)
stranger = relay.Relay("{empty_cluster.address}")
print(stranger.address, flush=True)
signal.pause()
"""
    with subprocess.Popen(
        [sys.executable, "-c", "import encodings.idna" + program],
        cwd=Path(__file__).parent,
        stdout=subprocess.PIPE,
        text=True,
    ) as stranger:
        try:
            there = ("--coordinator", stranger.stdout.readline().strip())
            assert "another user's" in muster.run("status", *there, status=1).stderr
            assert "no bearer token" in muster.run("status", *there, "--insecure", status=1).stderr
            worker = muster.start("worker", *there, "--device", "cpu")
            assert any("another user's" in line for line in worker.stderr)
            assert empty_cluster.status()["workers"] == []
        finally:
            stranger.kill()


def test_a_local_train_has_a_token_that_no_command_line_shows(muster, train):
    client = muster.start(*train, *ENDLESS, "--output", "m", "--workers", 2, "--device", "cpu")

    def worker_options():
        lines = [Path(f"/proc/{pid}/cmdline").read_text() for pid in children_of(client.pid)]
        return dict(re.findall("--([a-z-]+)=([^\0]*)", "".join(lines)))

    options = wait_for(worker_options)
    assert Path(options["token-file"]).read_text() not in str(options)
    private = Cluster(muster)
    private.address = options["coordinator"]
    assert {outcome(private, call, None) for call in CALLS} == {Code.UNAUTHENTICATED}


def make_set(muster, folder):
    """Returns the variables that the command suggests."""
    printed = muster.run("credentials", folder, "--host", "muster.example,192.0.2.1").stdout
    script = printed + "env | grep ^MUSTER_"
    lines = subprocess.check_output(["bash", "-c", script], env={}, text=True).splitlines()
    return dict(line.split("=", 1) for line in lines)


def test_a_starter_set_trains_over_mutual_tls(muster, train):
    env, other = make_set(muster, "it's ours"), make_set(muster, "theirs")
    ours = muster.folder / "it's ours"
    assert {path.stat().st_mode & 0o77 for path in (ours, *ours.iterdir())} == {0}
    assert "empty" in muster.run("credentials", ours, status=2).stderr
    coordinator = muster.start("coordinator", "--listen", "127.0.0.1:0", env=env)
    env["MUSTER_COORDINATOR"] = coordinator.stdout.readline().split()[-1]
    muster.start("worker", "--device", "cpu", "--token-file", ours / "worker.token", env=env)
    muster.run(*train, *SHORT, env=env)

    def without(*names):
        return {name: value for name, value in env.items() if name not in names}

    identity = ("MUSTER_TLS_CERT", "MUSTER_TLS_KEY")
    refused = [
        without(*identity),
        without(*identity, "MUSTER_TLS_CA"),
        env | {name: other[name] for name in identity},
        env | {"MUSTER_TLS_CA": other["MUSTER_TLS_CA"]},
        # The same socket, under a name that the certificate lacks.
        env
        | {"MUSTER_COORDINATOR": env["MUSTER_COORDINATOR"].replace("127.0.0.1", "[::ffff:7f00:1]")},
    ]
    for client in [muster.start("status", env=variables) for variables in refused]:
        assert "TLS" in muster.finish(client, status=1).stderr
    assert "token" in muster.run("status", env=without("MUSTER_TOKEN_FILE"), status=1).stderr

    for name in ("coordinator.crt", "coordinator.key", "ca.crt", "tokens"):
        shutil.copy(muster.folder / "theirs" / name, ours)
    other["MUSTER_COORDINATOR"] = env["MUSTER_COORDINATOR"]
    wait_for(lambda: muster.start("status", env=other).wait() == 0)
    coordinator.terminate()
    assert not re.search("muster_[0-9a-f]{8}|BEGIN", muster.finish(coordinator).stderr)


def test_unusable_credentials_are_a_wrong_call(muster):
    make_set(muster, "set")
    coordinator = ("coordinator", "--listen", "127.0.0.1:0", "--tls-cert", "set/coordinator.crt")
    assert "--tls-key" in muster.run(*coordinator, status=2).stderr
    assert "not the key" in muster.run(*coordinator, "--tls-key", "set/client.key", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as unused:
        # It leads to that socket, but is not a loopback address.
        port = unused.getsockname()[1]
        status = ("status", "--coordinator", f"0.0.0.0:{port}", "--token-file")
        assert "in the clear" in muster.run(*status, "set/admin.token", status=2).stderr
        status = ("status", "--coordinator", f"127.0.0.1:{port}", "--token-file")
        error = muster.run(*status, "set/tokens", status=2).stderr
        assert "one word" in error and "muster_" not in error
