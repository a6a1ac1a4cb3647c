"""The page in Chromium, and the metrics under promtool. scripts/check-monitoring runs these."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import closing

import pytest
from harness import PATIENCE_SECONDS, REPOSITORY, Muster, wait_for, write_table
from monitoring import ENDLESS, MARKUP, TEAM_VIEWER, VIEWER, WatchedCluster
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """A check, a failed job, a job that has recovered, and a mesh that waits for its rank 2."""
    with closing(Muster(tmp_path_factory.mktemp("busy"))) as muster:
        cluster = WatchedCluster(muster, "--lease", 600)
        cluster.add_hosts([MARKUP] * 4 + ["plain"], "--rack", MARKUP)
        ask = cluster.option
        muster.run("check", *ask, "--mesh", "dp=2,tp=2", "--bytes", "1KiB")
        write_table(muster.folder / "t.csv", 2000)
        train = ("train", "t.csv", *ask, "--objective", "binary", "--workers", 1, "-o", "model.txt")
        muster.run(*train, "--label", "y", "--id", MARKUP, status=2)
        muster.run(*train, "--label", MARKUP, "--id", "wrong", status=1)

        wait_for(lambda: cluster.metrics()['workers{device="cpu",state="idle"}'] == 5)
        muster.run("world", "create", "red", *ask, "--mesh", "dp=2,tp=2")
        for axis in "dp", "tp":
            muster.run("group", "create", "red", axis, *ask, "--along", axis)
        frozen = wait_for(lambda: cluster.pids_of("red"))[2]
        os.kill(frozen, signal.SIGSTOP)
        muster.start("group", "run", "red", "world", "barrier", *ask)

        muster.start(*train, "--label", "y", "--id", "long", "--valid", "t.csv", *ENDLESS)
        cluster.await_round("long", 10)
        os.kill(cluster.pids_of("job/long")[0], signal.SIGKILL)
        wait_for(lambda: 'world_stall_seconds{world="red"}' in cluster.metrics())
        yield cluster


@pytest.fixture(scope="module")
def browser():
    offline = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=offline)


def visit(browser, cluster, token=VIEWER, **options):
    """Signs in as a person does. Returns the page, and a list that collects its faults."""
    page = browser.new_page(http_credentials={"username": "me", "password": token}, **options)
    faults = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda sent: sent.url.startswith(cluster.url) or faults.append(sent.url))
    page.goto(cluster.url)
    expect(page.locator("#connection")).to_have_text("live")
    return page, faults


@pytest.fixture
def page(browser, busy):
    page, faults = visit(browser, busy)
    with page.context:
        yield page
    assert faults == []


def test_promtool_accepts_the_metrics_and_the_rules(busy):
    metrics = busy.get("metrics")
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
    rules = REPOSITORY / "deploy/prometheus/alerts.yml"
    subprocess.run(["promtool", "check", "rules", rules], check=True)
    served = set(re.findall(r"^muster_\w+", metrics, re.MULTILINE))
    assert set(re.findall(r"muster_\w+", rules.read_text())) <= served
    manual = (REPOSITORY / "docs/monitoring.md").read_text()
    assert set(re.findall(r"`(muster_\w+)`", manual)) == served


def test_a_coordinator_that_is_no_target_any_more_counts_as_down(tmp_path):
    firing = 'count(ALERTS{alertname="MusterCoordinatorDown", alertstate="firing"})'
    case = {
        "interval": "1m",
        "input_series": [{"series": 'up{job="muster", pod="p"}', "values": "1x5 stale"}],
        "promql_expr_test": [
            {"expr": firing, "eval_time": "5m", "exp_samples": []},
            {"expr": firing, "eval_time": "9m", "exp_samples": [{"labels": "{}", "value": 1}]},
        ],
    }
    suite = {"rule_files": [str(REPOSITORY / "deploy/prometheus/alerts.yml")], "tests": [case]}
    (tmp_path / "suite.json").write_text(json.dumps(suite))
    subprocess.run(["promtool", "test", "rules", tmp_path / "suite.json"], check=True)


def test_markup_stays_text(page):
    expect(page.locator("#workers h3")).to_have_text([MARKUP, "plain"])
    expect(page.locator("#jobs .note.bad")).to_contain_text("<img src=x onerror=")
    expect(page.locator("#worlds .note.bad")).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0 and page.title() == "Muster"


def test_markup_in_a_jobs_name_would_stay_text(page, busy):
    """The coordinator refuses such a name, so it is put into the answer."""
    overview = busy.overview()
    overview["status"]["jobs"][0]["id"] = MARKUP
    page.route("**/overview", lambda route: route.fulfill(json=overview))
    page.route("**/history*", lambda route: route.fulfill(json=busy.history("long")))
    expect(page.locator("#jobs h3")).to_have_text(["long", MARKUP])
    assert page.locator("main img").count() == 0 and page.title() == "Muster"


def test_a_mesh_shows_its_groups_and_its_stuck_rank(page):
    mesh = page.locator("#worlds article", has_text="dp=2,tp=2")
    expect(mesh.locator("text.bad")).to_have_text("2")
    for family, peer in ("tp", "1"), ("dp", "2"):
        mesh.get_by_role("button", name=family).click()
        mesh.locator("text", has_text=peer).hover()
        expect(page.locator("#tooltip")).to_contain_text(f"rank {peer}: {MARKUP}")
        expect(page.locator("#tooltip")).to_contain_text(f"in group {family}.0")


def test_a_curve_grows_and_marks_the_recovery(page):
    job = page.locator("#jobs article").first
    expect(job.locator(".note.warning")).to_contain_text("rank 0 (host plain, pid")
    expect(job.locator("path.recovery").first).to_be_attached()
    curve = job.locator("path.curve").first
    expect(curve).not_to_have_attribute("d", curve.get_attribute("d"))


def test_the_check_is_a_heat_map(page):
    expect(page.locator("#check .heat > span")).to_have_text(["memory", "dp links", "tp links"])
    expect(page.locator("#check .heat text")).to_have_count(3 * 4)


def test_the_filter_narrows_the_page(page):
    page.fill("#filter", "plain")
    expect(page.locator("main h3")).to_have_text(["plain", "job/long", "Mesh dp=2,tp=2"])


def test_a_confined_token_gets_only_its_mesh(browser, busy):
    page, faults = visit(browser, busy, TEAM_VIEWER)
    with page.context:
        expect(page.locator("main h3")).to_have_text(["red"])
    assert faults == []


def test_thousands_of_workers_make_a_small_page(page, busy):
    """The real overview, with its mesh and its workers multiplied."""
    overview = busy.overview()
    status = overview["status"]
    world = next(world for world in status["worlds"] if world["name"] == "red")
    members = [world["members"][0] | {"host": f"node{i // 8}", "pid": i} for i in range(8192)]
    world |= {"members": members, "size": len(members), "mesh": "dp=1024,tp=8"}
    status["workers"] = [{"process": process, "busy": True} for process in members]
    page.route("**/overview", lambda route: route.fulfill(json=overview))
    expect(page.locator("#summary")).to_contain_text("8,192workers on 1,024 hosts")
    assert page.locator("*").count() < 1000
    page.fill("#filter", "node1023")
    expect(page.locator("#workers h3")).to_have_text(["node1023"])


def test_the_page_says_when_it_is_out_of_date(browser, muster):
    cluster = WatchedCluster(muster)
    page, _ = visit(browser, cluster)
    with page.context:
        cluster.coordinator.kill()
        expect(page.locator("#connection")).to_contain_text("not live")
