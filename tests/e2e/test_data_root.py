"""What a job may read."""

import gzip
from contextlib import closing

import pyarrow.csv
import pyarrow.parquet
import pytest
from harness import Cluster, Muster, write_table

JOB = ("--label", "y", "--objective", "binary", "-p", "num_iterations=2", "--output", "model.txt")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A cluster whose worker started in `root`, beside a folder `private`."""
    folder = tmp_path_factory.mktemp("site")
    root, private = folder / "root", folder / "private"
    for made in (root / "parts", root / "linked", private):
        made.mkdir(parents=True)
    for name in ("good.csv", "weighted.csv", "parts/a.csv"):
        write_table(root / name, 200)
    table = write_table(private / "hush.csv", 200)
    (private / "hush.gz").write_bytes(gzip.compress(table.read_bytes()))
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(table), private / "hush.parquet")
    (private / "text").write_text("hush\n" * 200)
    for link, target in {
        "out": private,
        "link.csv": table,
        "link.gz": private / "hush.gz",
        "link.parquet": private / "hush.parquet",
        "linked/a.csv": table,
        "model.link": private / "text",
        "weighted.csv.weight": private / "text",
        "parts/b.csv": root / "good.csv",
    }.items():
        (root / link).symlink_to(target)
    with closing(Muster(root)) as muster:
        muster.run("credentials", "set")
        cluster = Cluster(muster)
        cluster.start_coordinator()
        muster.start("worker", *cluster.option, "--device", "cpu", stderr=None)
        yield cluster


@pytest.mark.parametrize(
    "inputs",
    [
        "../private/text",
        "../private/absent",
        "../private/*",
        "out",
        "o*/*.csv",
        "link.csv",
        "link.gz",
        "link.parquet",
        "linked",
        "weighted.csv",
        "good.csv --valid link.csv",
        "good.csv --input-model model.link",
    ],
)
def test_a_job_cannot_leave_the_root(site, inputs):
    error = site.muster.run("train", *inputs.split(), *JOB, *site.option, status=1).stderr
    assert "outside the worker's --data-root" in error and "hush" not in error


@pytest.mark.parametrize("name", ["admin.token", "tokens", "coordinator.key"])
def test_a_job_cannot_read_a_credential_inside_the_root(site, name):
    error = site.muster.run("train", f"set/{name}", *JOB, *site.option, status=1).stderr
    assert "may hold credentials" in error and "muster_" not in error and "BEGIN" not in error


@pytest.mark.parametrize("inputs", ["parts", "parts/*.csv", "../root/good.csv"])
def test_a_job_reads_inside_the_root(site, inputs):
    site.muster.run("train", inputs, *JOB, *site.option)


@pytest.mark.parametrize("inputs", ["linked", "link.gz", "link.parquet", "o*/*.csv"])
def test_a_local_train_follows_its_users_links(site, inputs):
    site.muster.run("train", inputs, *JOB, "--workers", 2)


def test_the_root_is_a_folder_and_never_slash(site):
    worker = ("worker", *site.option, "--device", "cpu")
    for options, folder in [
        ((), "/"),
        (("--data-root", "/tmp/.."), "."),
        (("--data-root", "x"), "/"),
    ]:
        assert "--data-root" in site.muster.run(*worker, *options, cwd=folder, status=2).stderr
