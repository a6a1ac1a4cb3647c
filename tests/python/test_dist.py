"""muster.dist on NumPy arrays."""

import os
import signal
import sys
import threading

import numpy as np
import pytest
from harness import REPOSITORY, Cluster
from ranks import run_ranks, start_rank

from muster import Error, dist


@pytest.fixture
def world():
    """A world of one, in the test's own process."""
    yield dist.init()
    dist.shutdown()


def test_before_init_a_process_is_alone():
    objects = [1, "a"]
    dist.broadcast_object_list(objects, src=0, group=None, device=None)
    assert (dist.get_world_size(), dist.get_rank(), dist.is_main_process()) == (1, 0, True)
    assert objects == [1, "a"]
    with pytest.raises(RuntimeError, match="init"):
        dist.all_reduce(np.zeros(1))


def test_launched_ranks_that_have_not_joined_are_warned_once(muster):
    script = "from muster import dist; print(dist.get_rank())\nprint(dist.is_main_process())"
    for size, warnings in (1, 0), (2, 2):
        result = muster.run("run", "--per-node", size, "--", sys.executable, "-c", script)
        assert result.stdout.count("] 0\n") == result.stdout.count("] True\n") == size
        assert result.stderr.count("call muster.dist.init()") == warnings


def test_another_launchers_ranks_are_not_quietly_alone(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(ValueError, match="needs a coordinator"):
        dist.init()


@pytest.mark.parametrize(
    ("array", "error", "message"),
    [
        (np.zeros(4)[::2], ValueError, "contiguous"),
        (np.zeros((2, 3), order="F"), ValueError, "contiguous"),
        (np.frombuffer(bytes(8)), ValueError, "read-only"),
        (np.zeros(2, ">f4"), TypeError, "array of numbers"),
        (np.zeros(2, object), TypeError, "array of numbers"),
        (np.zeros(2, bool), TypeError, "reduced"),
        ([1.0], TypeError, "array of numbers"),
        (None, TypeError, "array"),
    ],
)
def test_an_array_that_would_need_a_copy_is_refused(world, array, error, message):
    with pytest.raises(error, match=message):
        dist.all_reduce(array)


def test_wrong_arguments_are_refused(world):
    with pytest.raises(ValueError, match="op must be"):
        dist.all_reduce(np.zeros(1), "mean")
    with pytest.raises(ValueError, match="rank 1 is not in group 'world'"):
        dist.broadcast_object_list([0], src=1)
    with pytest.raises(TypeError, match="dtype"):
        dist.all_gather(np.zeros(1, np.int16), np.zeros(2, bool))
    with pytest.raises(RuntimeError, match="already"):
        dist.init()


def test_handles_that_outlive_their_world_raise(world):
    group, store = world.everyone, world.store
    dist.shutdown()
    for call in (lambda: dist.barrier(group), store.count, lambda: world.rank):
        with pytest.raises(Error, match="has left"):
            call()


def test_the_store_waits_without_the_gil(world):
    store = world.store
    threading.Timer(0.05, store.set, ("key", b"\xff\0")).start()
    assert store.get("key") == b"\xff\0"
    assert (store.add("n", 5), store.add("n", -2), store.try_get("none")) == (5, 3, None)
    assert store.compare_and_set("n", None, "x") == (False, b"3")
    assert store.compare_and_set("n", "3", "x") == (True, b"x")
    assert (store.delete("n"), store.count()) == (True, 1)
    with pytest.raises(TimeoutError, match="'n'"):
        store.get("n", 0.01)


def collectives(world):
    rank, ranks = world.rank, np.arange(4)
    for dtype in ("f2", "f4", "f8", "i1", "u1", "i4", "u4", "i8", "u8"):
        for op, expected in {"sum": 10, "min": 1, "max": 4, "prod": 24}.items():
            array = np.full((2, 3), rank + 1, dtype)
            dist.all_reduce(array, op)
            assert (array == expected).all()
    array = np.array(float(rank))
    dist.reduce(array, 2, "avg")
    assert array == (1.5 if rank == 2 else rank)
    dist.all_reduce(np.zeros((0, 3)))

    for dtype in (bool, np.int16, np.complex64):
        array = np.full(3, rank, dtype)
        dist.broadcast(array, 1)
        assert (array == 1).all()
        out = np.empty(6, dtype)
        dist.all_gather(out, np.full(rank, rank, dtype), counts=range(4))
        assert (out == ranks.repeat(ranks).astype(dtype)).all()

    out = np.empty(rank, int)
    dist.reduce_scatter(out, ranks.repeat(ranks), counts=[0, 1, 2, 3])
    assert (out == 4 * rank).all()
    out = np.empty(4, int)
    dist.all_to_all(out, 10 * rank + ranks)
    assert (out == 10 * ranks + rank).all()
    dist.send_recv(out, np.full(4, rank), dst=(rank + 1) % 4, src=(rank - 1) % 4)
    assert (out == (rank - 1) % 4).all()
    if rank == 3:
        dist.send(ranks, 0)
    if rank == 0:
        dist.recv(out, 3)
        assert (out == ranks).all()
    dist.barrier()


def groups_and_objects(world):
    rank = world.rank
    assert (dist.get_rank(), dist.get_world_size(), dist.is_main_process()) == (rank, 4, rank == 0)
    mesh = world.create_mesh("model", "dp=-1,tp=2")
    assert (mesh.shape, mesh.coordinates) == ([2, 2], [rank // 2, rank % 2])
    assert mesh.along("dp").ranks == mesh.along(0).ranks == [rank % 2, rank % 2 + 2]
    assert mesh.replicas("[-1, tp]").ranks == mesh.along("dp").ranks
    assert dist.all_gather_object("x" * rank, mesh.along("dp", "tp")) == ["", "x", "xx", "xxx"]

    if rank in (1, 3):
        group = world.create_group("odd", [3, 1])
        own = [{"from": rank}, bytes(3 << 20), None]
        objects = list(own)
        dist.broadcast_object_list(objects, 1, group)
        assert objects == [{"from": 1}, *own[1:]]
        assert (objects[0] is own[0]) == (rank == 1) == (dist.get_rank(group) == 1)
        world.destroy_group("odd")

    with pytest.raises(Exception, match="pickle"):
        dist.broadcast_object_list([threading.Lock()])
    if os.fork() == 0:
        sys.exit()
    os.wait()
    with pytest.raises(ValueError, match="do not match"):
        dist.all_reduce(np.zeros(rank + 1))
    with pytest.raises(ValueError, match="do not match"):
        dist.all_reduce(np.zeros(1))
    world.rejoin()
    assert dist.all_gather_object(rank) == [0, 1, 2, 3]


@pytest.mark.parametrize("body", [collectives, groups_and_objects])
def test_under_the_launcher(muster, body):
    run_ranks(muster, body, 4)


def test_ranks_get_the_launchers_credentials(muster):
    muster.run("credentials", "keys")
    server = "--tokens=keys/tokens", "--tls-cert=keys/coordinator.crt", "--client-ca=keys/ca.crt"
    cluster = Cluster(muster)
    cluster.start_coordinator(*server, "--tls-key=keys/coordinator.key")
    client = "--token-file=keys/member.token", "--tls-ca=keys/ca.crt", "--tls-key=keys/client.key"
    script = "import os, muster; os.chdir('/'); print(muster.dist.init().size)"
    options = *cluster.option, *client, "--tls-cert=keys/client.crt", "--per-node=2", "--no-prefix"
    assert muster.run("run", *options, "--", sys.executable, "-c", script).stdout.count("2") == 2


def survive_a_loss(world):
    dist.barrier()
    if world.rank == 0:
        os.kill(os.getpid(), signal.SIGKILL)
    with pytest.raises(Error, match="rank 0 .* was lost") as loss:
        dist.barrier()
    assert loss.value.code == "UNAVAILABLE"
    world.rejoin()
    assert dist.all_gather_object(dist.get_rank()) == [0, 1]


def test_survivors_rejoin(empty_cluster):
    ranks = [start_rank(empty_cluster, survive_a_loss, size=3, min_size=2) for _ in range(3)]
    assert sorted(rank.wait(60) for rank in ranks) == [-signal.SIGKILL, 0, 0]


def wait_in_vain(world):
    dist.barrier()
    if world.rank == 1:
        return signal.pause()
    waits = {"store": lambda: world.store.get("none"), "collective": dist.barrier}
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        waits[os.environ["WAIT"]]()
    assert not dist.is_initialized()


@pytest.mark.parametrize(
    ("wait", "backend"), [("store", "host"), ("collective", "shm"), ("collective", "gloo")]
)
def test_ctrl_c_ends_a_wait(empty_cluster, wait, backend):
    variables = {"WAIT": wait, "MUSTER_HOST_BACKEND": backend}
    waiter, _ = (start_rank(empty_cluster, wait_in_vain, variables, size=2, rank=r) for r in (0, 1))
    assert waiter.wait(60) == 0


def test_ctrl_c_ends_a_join(empty_cluster):
    threading.Timer(0.1, signal.raise_signal, (signal.SIGINT,)).start()
    with pytest.raises(KeyboardInterrupt):
        dist.init(empty_cluster.address, size=2)
    assert empty_cluster.status()["worlds"] == []


def test_a_programs_own_handler_lets_the_wait_finish(world):
    heard = []
    usual = signal.signal(signal.SIGINT, lambda *_: heard.append("interrupt"))
    try:
        threading.Timer(0.1, signal.raise_signal, (signal.SIGINT,)).start()
        threading.Timer(0.5, world.store.set, ("key", "value")).start()
        assert world.store.get("key") == b"value"
    finally:
        signal.signal(signal.SIGINT, usual)
    assert heard == ["interrupt"]


def test_the_example_runs_without_torch(muster):
    example = str(REPOSITORY / "examples/python/collectives.py")
    script = f"import runpy, sys; runpy.run_path({example!r}); assert 'torch' not in sys.modules"
    output = muster.run("run", "--per-node", 4, "--", sys.executable, "-c", script).stdout
    assert "[rank 3] at [1, 1] with {'learning_rate': 0.1}: [2. 2. 2. 2.]" in output
