"""`coordinator --http` and JSON logs. scripts/check-monitoring adds a browser and promtool."""

import base64
import gzip
import json
import os
import resource
import select
import shutil
import signal
import socket
import ssl
from contextlib import ExitStack, closing
from datetime import datetime
from urllib.parse import urlsplit

import pytest
from harness import Muster, wait_for
from monitoring import (
    ADMIN,
    ENDLESS,
    MARKUP,
    MEMBER,
    TEAM_VIEWER,
    VIEWER,
    WORKER,
    WatchedCluster,
    bearer,
    fetch,
)

PATHS = ("", "main.js", "metrics", "overview", "history?job", "absent")


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    with closing(Muster(tmp_path_factory.mktemp("idle"))) as muster:
        yield WatchedCluster(muster)


def basic(password):
    return {"Authorization": "Basic " + base64.b64encode(f"me:{password}".encode()).decode()}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        (bearer(ADMIN[:-1]), 401),
        (basic(""), 401),
        ({"Authorization": "Basic ?"}, 401),
        (bearer(WORKER), 403),
        (basic(MEMBER), 403),
    ],
)
def test_every_path_needs_a_token_that_may_read_the_status(idle, headers, status):
    assert {fetch(idle.url + path, headers).status for path in PATHS} == {status}


def test_a_browser_is_asked_for_a_token_and_then_gets_the_page(idle):
    assert fetch(idle.url, {}).headers["WWW-Authenticate"].startswith("Basic ")
    page = fetch(idle.url, basic(ADMIN))
    assert page.body.startswith(b"<!doctype html>")
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none';")
    packed = fetch(idle.url + "style.css", basic(VIEWER) | {"Accept-Encoding": "gzip"})
    assert gzip.decompress(packed.body).decode() == idle.get("style.css")


def test_the_server_only_reads_and_only_its_own_files(idle):
    assert fetch(idle.url, bearer(ADMIN), "HEAD").status == 200
    assert fetch(idle.url, bearer(ADMIN), "POST").status == 501
    assert fetch(idle.url + "../tokens", bearer(ADMIN)).status == 404
    assert fetch(idle.url + "history?absent", bearer(ADMIN)).status == 404


def test_slow_callers_hold_up_no_one(idle):
    with ExitStack() as callers:
        for _ in range(100):
            caller = socket.create_connection(("127.0.0.1", urlsplit(idle.url).port))
            callers.enter_context(caller).sendall(b"GET /metrics HTTP/1.1\r\n")
        assert idle.metrics()["hosts"] == 0
        assert idle.status()["workers"] == []


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_crowd_of_callers_leaves_descriptors_for_the_api_and_room_for_a_scrape(muster, scheme):
    muster.run("credentials", "set")
    files = ("--tls-cert", "set/coordinator.crt", "--tls-key", "set/coordinator.key")
    secure = scheme == "https"
    cluster = WatchedCluster(muster, *(files if secure else ()))
    resource.prlimit(cluster.coordinator.pid, resource.RLIMIT_NOFILE, (320, 320))
    with ExitStack() as stack:
        address = ("127.0.0.1", urlsplit(cluster.url).port)
        callers = [stack.enter_context(socket.create_connection(address, 20)) for _ in range(400)]
        tls = secure and ssl.create_default_context(cafile=muster.folder / "set/ca.crt")
        assert fetch(cluster.url + "metrics", bearer(VIEWER), tls=tls).status == 200
        muster.run("status", *cluster.option, *(("--tls-ca", "set/ca.crt") if secure else ()))
        closed, _, _ = select.select(callers, [], [], 0)
        assert len(closed) >= len(callers) - 256


def test_without_tokens_a_foreign_name_for_loopback_is_refused(muster, idle):
    ports = ("--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
    output = muster.start("coordinator", *ports, "--insecure").stdout
    output.readline()
    url = output.readline().split()[-1]
    for host in "127.0.0.1:7421", "LocalHost:80", "localhost", "[::1]:7421", "[::1]":
        assert fetch(url + "overview", {"Host": host}).status == 200
    for host in "site.example:7421", "127.0.0.1.site.example", "localhost.site.example":
        assert {fetch(url + path, {"Host": host}).status for path in PATHS} == {403}
        assert fetch(idle.url, bearer(VIEWER) | {"Host": host}).status == 200


def test_a_confined_token_sees_only_its_worlds_until_it_is_withdrawn(muster):
    cluster = WatchedCluster(muster)
    cluster.add_hosts(["ours", "theirs"])
    for world in "red", "blue":
        muster.run("world", "create", world, "--size", 1, *cluster.option)
    wait_for(lambda: cluster.metrics()['worlds{state="running"}'] == 2)

    seen = cluster.get("overview", TEAM_VIEWER)
    assert "ours" in seen and "theirs" not in seen and "blue" not in seen
    metrics = cluster.metrics(TEAM_VIEWER)
    assert {series.split("{")[0] for series in metrics} == {"build_info", "worlds"}
    assert metrics['worlds{state="running"}'] == 1
    assert fetch(cluster.url + "history?job", bearer(TEAM_VIEWER)).status == 403

    cluster.write_tokens({ADMIN: "admin"})
    wait_for(lambda: fetch(cluster.url, bearer(TEAM_VIEWER)).status == 401)


def test_plain_text_stays_on_loopback(muster):
    listen = ("coordinator", "--listen", "127.0.0.1:0")
    refusal = muster.run(*listen, env={"MUSTER_HTTP": "0.0.0.0:0"}, status=2).stderr
    assert "refusing to listen on 0.0.0.0:0 without encryption" in refusal
    with socket.create_server(("127.0.0.1", 0)) as holder:
        taken = f"127.0.0.1:{holder.getsockname()[1]}"
        assert f"cannot listen on {taken}" in muster.run(*listen, "--http", taken, status=1).stderr


def test_tls_and_client_certificates_are_the_apis_and_can_be_replaced(muster):
    for folder in "old", "new":
        muster.run("credentials", folder)
    old, new, live = (muster.folder / name for name in ("old", "new", "live"))
    shutil.copytree(old, live)
    files = ("--tls-cert", "live/coordinator.crt", "--tls-key", "live/coordinator.key")
    cluster = WatchedCluster(muster, *files, "--client-ca", "live/ca.crt")

    def status(trusted, identity, token=VIEWER):
        tls = trusted and ssl.create_default_context(cafile=trusted / "ca.crt")
        if identity:
            tls.load_cert_chain(identity / "client.crt", identity / "client.key")
        try:
            return fetch(cluster.url + "metrics", bearer(token), tls=tls).status
        except OSError:
            return None

    assert cluster.url.startswith("https://")
    assert (status(old, old), status(old, old, "unknown")) == (200, 401)
    assert status(None, None) is status(old, None) is status(old, new) is None
    shutil.copytree(new, live, dirs_exist_ok=True)
    wait_for(lambda: status(new, new) == 200)
    assert status(new, old) is None


def test_a_jobs_curve_and_a_check_outlive_the_coordinator(muster, train):
    cluster = WatchedCluster(muster)
    cluster.add_hosts(["a", "a", "b", "b"])
    options = ("--valid", "train.csv", "-p", "metric=auc", "-p", "metric_freq=2", "-o", "model.txt")
    result = muster.json(*train, *cluster.option, *options, "--id", "short", "--workers", 1)
    muster.run("check", *cluster.option, "--mesh", "dp=2,pp=1,tp=2", "--bytes", "1KiB")
    wait_for(lambda: cluster.metrics().get("check_timestamp_seconds"))
    metrics = cluster.metrics()
    assert metrics['jobs_finished_total{state="succeeded"}'] == 1
    assert (metrics["rounds_total"], metrics["hosts"]) == (100, 2)
    assert metrics['check_findings{kind="wrong-result"}'] == 0

    cluster.coordinator.terminate()
    muster.finish(cluster.coordinator)
    cluster.start_coordinator()
    (curve,) = cluster.history("short")["curves"]
    assert (curve["metric"], curve["rounds"]) == ("auc", list(range(2, 101, 2)))
    assert curve["values"][-1] == pytest.approx(result["metrics"]["auc"])
    speeds = cluster.overview()["check"]["result"]["report"]["speeds"]
    peers = {row["axis"]: row["peers"] for row in speeds}
    assert peers == {"": [0, 1, 2, 3], "dp": [2, 3, 0, 1], "tp": [1, 0, 3, 2]}
    assert all(speed > 0 for row in speeds for speed in row["bytesPerSecond"])


def test_a_stall_and_a_recovery_are_shown(muster, train):
    cluster = WatchedCluster(muster)
    cluster.add_hosts([MARKUP, "plain"])
    muster.start(
        *train, *cluster.option, *ENDLESS, "--valid", "train.csv", "--id", "long", "-o", "m"
    )
    cluster.await_round("long", 300)
    victim = cluster.pids_of("job/long")[0]
    os.kill(victim, signal.SIGSTOP)
    wait_for(lambda: cluster.metrics().get('world_stall_seconds{world="job/long"}'))
    os.kill(victim, signal.SIGKILL)

    (recovery,) = wait_for(lambda: cluster.history("long")["recoveries"])
    assert f"rank 0 (host {MARKUP}, pid {victim}) was lost" in recovery["cause"]
    cluster.await_round("long", recovery["round"] + 100)
    rounds = cluster.history("long")["curves"][0]["rounds"]
    assert rounds == sorted(set(rounds)) and rounds[0] == 1 and len(rounds) <= 256
    assert rounds[-1] >= recovery["round"] + 100
    metrics = cluster.metrics()
    assert metrics["recoveries_total"] == metrics["members_lost_total"] == 1
    assert 0 < metrics['job_metric{metric="binary_logloss",id="long"}'] < 1


def test_json_logs_keep_a_users_text(muster):
    coordinator = muster.start("coordinator", "--listen", "127.0.0.1:0", "--log-format", "json")
    address = coordinator.stdout.readline().split()[-1]
    options = ("--coordinator", address, "--device", "cpu", "--host", MARKUP)
    worker = muster.start("worker", *options, env={"MUSTER_LOG_FORMAT": "json"})
    wait_for(lambda: muster.json("status", "--coordinator", address)["workers"])
    log = muster.run("coordinator", "--listen", address, "--log-format", "json", status=1).stderr
    for process in worker, coordinator:
        process.terminate()
        log += muster.finish(process).stderr

    entries = [json.loads(line) for line in log.splitlines()]
    assert {entry["source"] for entry in entries} == {"coordinator", "supervisor", "worker"}
    assert all(datetime.fromisoformat(entry["time"]).tzinfo for entry in entries)
    for text in MARKUP, "cannot listen":
        assert any(text in entry["message"] for entry in entries)
