"""s3:// inputs and outputs, against SeaweedFS."""

import gzip
import io
import os
import time
from contextlib import closing

import pyarrow.csv
import pyarrow.parquet
import pytest
from harness import Muster, wait_for, write_table
from object_store import SECRET, VARIABLES, WEED, Proxy, serve

BINARY = ("--label", "y", "--objective", "binary", "-p", "num_iterations=3", "--device", "cpu")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("s3")


@pytest.fixture(scope="module")
def store(folder):
    if not WEED.exists():
        pytest.skip(f"{WEED} is absent: scripts/setup installs it with micromamba")
    with pytest.MonkeyPatch.context() as patch, closing(Muster(folder)) as muster:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in VARIABLES.items():
            patch.setenv(name, value)
        muster.run("credentials", "tls")
        with serve(folder, "tls/coordinator.crt", "tls/coordinator.key") as store:
            store.put("data/in/train.csv", write_table(folder / "train.csv", 2000).read_bytes())
            yield store


@pytest.fixture(autouse=True)
def proxy(store, monkeypatch):
    """Every command of a test goes through it."""
    with Proxy(store) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


@pytest.fixture(scope="module")
def big(store, folder):
    """A table of 19 MB, in a file and in an object."""
    header, rows = write_table(folder / "big.csv", 6000).read_bytes().split(b"\n", 1)
    (folder / "big.csv").write_bytes(header + b"\n" + rows * 100)
    store.put("data/big.csv", (folder / "big.csv").read_bytes())
    return folder / "big.csv"


def as_parquet(path):
    sink = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(path), sink, row_group_size=1500)
    return sink.getvalue()


def test_objects_give_the_model_and_predictions_that_files_give(muster, store, tmp_path):
    tables = [write_table(tmp_path / f"{seed}.csv", 6000, seed) for seed in range(4)]
    weights = b"1\n2\n5\n" * 2000
    files = {
        "t/a b+%2F#é.csv": tables[0].read_bytes(),
        "t/a b+%2F#é.csv.weight": weights,
        "t/b.csv.gz": gzip.compress(tables[1].read_bytes()),
        "t/b.csv.weight": weights,
        "t/c.parquet": as_parquet(tables[2]),
        "t/c.parquet.weight": weights,
        "t/empty.csv": b"",
        "t/_SUCCESS": b"done",
        "t/_temporary/part": b"junk",
        "v/day=1/[x].csv": tables[3].read_bytes(),
        "v/day=1/[x].csv.weight": weights,
        "v/day=1/notes.txt": b"junk",
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
        store.put(f"data/{name}", data)

    def run(at, workers):
        data = (f"{at}t", "--valid", f"{at}v/day=?/*.csv,{at}v/day=1/[x].csv", *BINARY)
        muster.run("train", *data, "-o", f"{at}m.txt")
        more = ("--input-model", f"{at}m.txt", "--workers", workers)
        result = muster.json("train", *data, *more, "-o", f"{at}m.txt")
        muster.run("predict", f"{at}m.txt", f"{at}t/", "-o", f"{at}p.csv")
        return result["rows"], list(result["metrics"].values())

    assert run("s3://data/", 3) == run("", 1)
    for name in ("m.txt", "p.csv"):
        assert store.get(f"data/{name}") == (tmp_path / name).read_bytes()


def test_workers_fetch_their_shares_once_in_large_parallel_requests(muster, proxy, big):
    proxy.before = lambda method, path: time.sleep(0.02)
    muster.run("train", big, *BINARY, "-o", "local.txt")
    for workers, most_bytes in ((1, 1.01), (2, 1.7)):
        proxy.requests.clear()
        muster.run("train", "s3://data/big.csv", *BINARY, "--workers", workers, "-o", "m.txt")
        assert (muster.folder / "m.txt").read_text() == (muster.folder / "local.txt").read_text()
        gets = sorted((start, end, size) for _, _, size, start, end in proxy.requests if size)
        assert len(gets) <= 6 * workers
        assert sum(size for _, _, size in gets) <= most_bytes * big.stat().st_size
        assert any(later[0] < earlier[1] for earlier, later in zip(gets, gets[1:], strict=False))


def test_only_a_run_with_an_object_loads_the_s3_library(muster, folder):
    for data, loads in ((folder / "train.csv", False), ("s3://data/in/train.csv", True)):
        run = muster.run("train", data, *BINARY, "-o", "m.txt", env={"LD_DEBUG": "files"})
        assert ("libarrow_s3" in run.stderr) == loads


def test_a_job_reads_only_under_the_roots(muster, empty_cluster, store, proxy, folder, tmp_path):
    table = (folder / "train.csv").read_bytes()
    for name in ("in2/train.csv", "in/.aws/credentials"):
        store.put(f"data/{name}", table)
    store.put("data/in/key.csv", (folder / "tls/client.key").read_bytes())
    (tmp_path / "keys").write_bytes(table)
    roots = ("--data-root", "s3://data/in/", "--data-root", tmp_path)
    variables = {"AWS_ACCESS_KEY_ID": "reader", "AWS_SHARED_CREDENTIALS_FILE": "keys"}
    worker = muster.start("worker", *empty_cluster.option, *roots, "--device", "cpu", env=variables)
    train = ("train", *BINARY, *empty_cluster.option, "-o", "m.txt")

    said = ""
    for path, status, message in (
        ("s3://data/in2/train.csv", 1, "outside the worker's --data-root"),
        ("s3://data/in*/train.csv", 1, "outside"),
        ("s3://data", 1, "outside"),
        ("s3://data2/in/train.csv", 1, "outside"),
        ("s3://data/in/%2e%2e/in2/train.csv", 1, "no such object"),
        ("s3://data/in/.aws/credentials", 1, "may hold credentials"),
        ("s3://data/in/.a*/credentials", 1, "may hold credentials"),
        ("s3://data/in/key.csv", 1, "may hold credentials"),
        ("keys", 1, "may hold credentials"),
        ("s3://data/in/../in2/train.csv", 2, "may not have"),
        (f"s3://data/in/train.csv?endpoint_override={proxy.url}", 2, "AWS_* variables"),
        (f"s3://writer:{SECRET}@data/in/train.csv", 2, "AWS_* variables"),
    ):
        said += (error := muster.run(*train, path, status=status).stderr)
        assert message in error, path
    for option in ("--valid", "--input-model"):
        outside = ("s3://data/in/train.csv", option, "s3://data/in2/train.csv")
        assert "outside" in muster.run(*train, *outside, status=1).stderr
    for _, path, *_ in proxy.requests:
        assert path.startswith("/data/in/") or "prefix=in%2F" in path

    muster.run(*train, "s3://data/in/train.csv", "--id", "good")
    muster.run("job", "fetch", "good", *empty_cluster.option, "-o", "s3://data/fetched.txt")
    assert store.get("data/fetched.txt") == (tmp_path / "m.txt").read_bytes()
    worker.terminate()
    assert SECRET not in said + muster.finish(worker).stderr
    for path in (tmp_path / "m.txt", *(tmp_path / "state").iterdir()):
        assert SECRET.encode() not in path.read_bytes()


def test_a_root_may_be_one_object_with_its_side_files(muster, empty_cluster, store, folder):
    path = "s3://data/one/train.csv"
    for name in ("train.csv", "train.csv2"):
        store.put(f"data/one/{name}", (folder / "train.csv").read_bytes())
    muster.start("worker", *empty_cluster.option, "--data-root", path, "--device", "cpu")

    def model(*options):
        muster.run("train", path, *BINARY, *options, "-o", "m.txt")
        return (muster.folder / "m.txt").read_text()

    plain = model(*empty_cluster.option)
    store.put("data/one/train.csv.weight", b"1\n5\n" * 1000)
    assert model(*empty_cluster.option) == model() != plain
    other = muster.run("train", path + "2", *BINARY, *empty_cluster.option, "-o", "m.txt", status=1)
    assert "outside the worker's --data-root" in other.stderr


def test_an_object_that_is_replaced_while_it_is_read_is_named(muster, store, proxy, folder):
    table = (folder / "train.csv").read_bytes()
    store.put("data/moving.csv", table)

    def replace(method, path):
        if method == "GET" and "moving.csv" in path:
            store.put("data/moving.csv", table.replace(b"1", b"2"))

    proxy.before = replace
    error = muster.run("train", "s3://data/moving.csv", *BINARY, "-o", "m.txt", status=1).stderr
    assert "s3://data/moving.csv changed while it was being read" in error


def test_recovery_refuses_an_object_that_has_changed(muster, empty_cluster, store, folder):
    table = (folder / "train.csv").read_bytes()
    store.put("data/again.csv", table)
    options = (*empty_cluster.option, "--device", "cpu", "--threads", 1)
    worker = muster.start("worker", *options, "--data-root", "s3://data")
    long = ("--label", "y", "--objective", "regression", "-p", "num_iterations=100000")
    job = muster.start("train", "s3://data/again.csv", *long, *options, "-o", "m.txt")
    wait_for(lambda: any(job["round"] for job in empty_cluster.status()["jobs"]))
    store.put("data/again.csv", table.replace(b"1", b"2"))
    worker.terminate()
    muster.start("worker", *options, "--data-root", "s3://data")
    assert "changed since the job began, starting with s3://" in muster.finish(job, 1).stderr


def test_a_failed_run_leaves_the_output_as_it_was(muster, store, proxy, folder):
    store.put("data/kept", b"old")
    muster.run("train", folder / "train.csv", *BINARY, "-o", "m.txt")
    (muster.folder / "bad.csv").write_text((folder / "train.csv").read_text() + "x,1,2,3,0\n")
    for refused in ("", "DELETE", "PUT"):
        proxy.before = lambda method, path, refused=refused: method == refused and 403
        data = folder / "train.csv" if refused == "PUT" else "bad.csv"
        muster.run("predict", "m.txt", data, "-o", "s3://data/kept", status=1)
        assert store.get("data/kept") == b"old"


def test_a_busy_store_is_asked_again(muster, proxy):
    refusals = [503, 500, 503]
    proxy.before = lambda method, path: method == "GET" and refusals and refusals.pop()
    assert muster.json("train", "s3://data/in/train.csv", *BINARY, "-o", "m.txt")["rows"] == 2000
    assert not refusals


def test_mistakes_are_named(muster, store):
    store.put("data/nested/day=1/a.csv", b"a,y\n")
    train = "s3://data/in/train.csv"
    for data, output, variables, status, message in (
        ("s3://data/absent.csv", "m.txt", {}, 1, "s3://data/absent.csv: no such object"),
        ("s3://data/in/*.tsv", "m.txt", {}, 1, "no data file matches"),
        ("s3://data/nested", "m.txt", {}, 1, "day=1 is a folder inside a data folder"),
        ("gs://data/a.csv", "m.txt", {}, 2, "gs:// is not supported"),
        (train, "m.txt", {"AWS_SECRET_ACCESS_KEY": "wrong"}, 1, "ACCESS_DENIED"),
        (train, "m.txt", {"AWS_ACCESS_KEY_ID": "nobody"}, 1, "AWS_ACCESS_KEY_ID is set"),
        (train, "m.txt", {"AWS_ACCESS_KEY_ID": "", "HOME": str(muster.folder)}, 1, "is not set"),
        (train, "s3://data/nested", {}, 2, "it is a folder"),
        (train, train, {}, 2, "would overwrite an input"),
        (train, "s3://data/out/", {}, 2, "it is a folder"),
        (train, "s3://data/m.txt", {"AWS_ACCESS_KEY_ID": "reader"}, 2, "cannot write s3://data/m"),
    ):
        run = muster.run("train", data, *BINARY, "-o", output, env=variables, status=status)
        assert message in run.stderr


def test_tls_trusts_only_the_given_authority(muster, store, folder):
    train = ("train", "s3://data/in/train.csv", *BINARY, "-o", "s3://data/tls.txt")
    secure = {"AWS_ENDPOINT_URL": f"https://127.0.0.1:{store.tls_port}"}
    doubter = muster.start(*train, env=secure)
    muster.run(*train, env=secure | {"AWS_CA_BUNDLE": str(folder / "tls/ca.crt")})
    assert store.get("data/tls.txt").startswith(b"tree\n")
    assert "certificate" in muster.finish(doubter, 2).stderr
