"""PyTorch on Muster's coordinator and under its launcher. scripts/test-torch runs these."""

import os
import re
import socket
import sys
from datetime import timedelta

import pytest
from harness import MUSTER, REPOSITORY
from ranks import run_ranks, start_rank

from muster import dist

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    pytest.skip(
        "PyTorch listens on every interface: see scripts/test-torch", allow_module_level=True
    )
torch = pytest.importorskip("torch")

EXAMPLES = REPOSITORY / "examples/python"


def exercise(store):
    """What each call gives, through PyTorch's C++."""
    store = torch.distributed.PrefixStore("p", store)
    store.set("a", "1")
    store.set("empty", "")
    store.append("b", "x")
    store.append("b", "y")
    store.multi_set(["c", "d"], ["\0", "é"])
    store.wait(["a", "b"])
    with pytest.raises(torch.distributed.DistStoreError):
        store.wait(["a", "none"], timedelta(milliseconds=10))
    comparisons = [("a", "1"), ("a", "1"), ("a", ""), ("new", "x"), ("new", ""), ("empty", "")]
    return [
        [store.compare_set(key, expected, "z") for key, expected in comparisons],
        [store.add("n", 2), store.add("n", -5), store.get("n"), store.clone().get("a")],
        store.multi_get(["a", "b", "c", "d", "new", "empty"]),
        [store.check(["a", "b"]), store.check(["a", "none"])],
        [store.num_keys(), store.delete_key("a"), store.delete_key("a"), store.num_keys()],
    ]


def test_the_store_answers_as_tcpstore_does(empty_cluster):
    from muster.torch import Store

    reference = torch.distributed.TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)
    try:
        assert exercise(Store(dist.init(empty_cluster.address, size=1))) == exercise(reference)
    finally:
        dist.shutdown()


def tensors_and_process_groups(world):
    import muster.torch  # noqa: F401

    for dtype in (torch.float32, torch.bfloat16, torch.int64):
        whole = torch.ones(2, 3, dtype=dtype)
        dist.all_reduce(whole[1])
        assert whole.tolist() == [[1] * 3, [2] * 3]
    weights = torch.nn.Parameter(torch.full((2,), float(world.rank)))
    dist.broadcast(weights, 1)
    assert weights.tolist() == [1, 1]
    with pytest.raises(ValueError, match="contiguous"):
        dist.all_reduce(torch.ones(2, 2).T)

    for _ in range(2):
        torch.distributed.init_process_group("gloo", "muster://")
        assert torch.distributed.get_rank() == world.rank == int(os.environ["RANK"])
        mesh = torch.distributed.init_device_mesh("cpu", (1, 2), mesh_dim_names=("dp", "tp"))
        total = torch.ones(1)
        torch.distributed.all_reduce(total, group=mesh.get_group("tp"))
        assert total == 2
        torch.distributed.destroy_process_group()

    dist.shutdown()
    torch.distributed.init_process_group("gloo")
    objects = [dist.get_rank()]
    dist.broadcast_object_list(objects, src=1)
    assert (dist.get_world_size(), objects) == (2, [1])
    torch.distributed.destroy_process_group()


def test_tensors_and_process_groups(muster):
    run_ranks(muster, tensors_and_process_groups, 2)


def test_the_coordinator_assigns_ranks(empty_cluster):
    command = sys.executable, EXAMPLES / "torch_store.py", f"muster://{empty_cluster.address}/w", 2
    muster = empty_cluster.muster
    ranks = [muster.start_program(*command, env={"MUSTER_HOST": h}) for h in ("n10", "n9")]
    lines = [muster.finish(rank).stdout.splitlines()[-1] for rank in ranks]
    assert lines == ["rank 1 of 2: 3", "rank 0 of 2: 3"]


def regroup(_):
    import muster.torch  # noqa: F401

    torch.distributed.init_process_group("gloo", "muster://?min_size=2", world_size=3)
    dist.barrier()
    if torch.distributed.get_rank() == 0:
        os._exit(9)
    with pytest.raises(RuntimeError, match="by peer"):
        torch.distributed.all_reduce(torch.ones(1))
    torch.distributed.destroy_process_group()
    torch.distributed.init_process_group("gloo", "muster://?min_size=2", world_size=3)
    torch.distributed.all_reduce(total := torch.ones(1))
    assert total == 2


def test_survivors_form_a_new_process_group(empty_cluster):
    ranks = [start_rank(empty_cluster, regroup, size=3, min_size=2) for _ in range(3)]
    assert sorted(rank.wait(60) for rank in ranks) == [0, 0, 9]


def test_the_variables_are_torchruns(muster):
    def variables(*launcher):
        output = muster.finish(muster.start_program(*launcher, "env")).stdout
        return dict(re.findall(r"^(\w+)=(.*)$", output, re.MULTILINE))

    theirs = variables(sys.executable, "-m", "torch.distributed.run", "--no-python")
    ours = variables(MUSTER, "run", "--no-prefix", "--")
    different = {name for name, value in theirs.items() if ours.get(name) != value}
    # The first concerns torchrun itself.
    assert theirs.keys() - ours.keys() <= {"TORCHELASTIC_SIGNALS_TO_HANDLE", "_"}
    assert different - {"_"} <= {
        *("MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_ERROR_FILE", "TORCHELASTIC_RUN_ID"),
        *("TORCHELASTIC_SIGNALS_TO_HANDLE", "TORCHELASTIC_USE_AGENT_STORE"),
    }


def test_ddp_outlives_its_coordinator_and_its_first_node(empty_cluster):
    muster = empty_cluster.muster
    # Slower steps leave time for the faults.
    script = (EXAMPLES / "ddp.py").read_text()
    slow = script.replace("optimizer.step()", "optimizer.step(); __import__('time').sleep(0.02)")
    (muster.folder / "ddp.py").write_text(slow)
    launch = "run", *empty_cluster.option, "--nodes", "2:3", "--per-node", 1
    first, *others = (
        muster.start(*launch, "--host", host, "--", sys.executable, "ddp.py", "saved")
        for host in "abc"
    )
    steps = (line for line in first.stdout if "step" in line)
    assert "step 20 on 3 ranks" in next(steps)
    empty_cluster.coordinator.kill()
    assert "step 40 on 3 ranks" in next(steps)
    empty_cluster.start_coordinator()
    for step in (60, 80, 100):
        assert f"step {step} on 3 ranks" in next(steps)
    first.kill()
    output = "".join(muster.finish(node).stdout for node in others)
    assert "step 100 " not in output
    assert "step 200 on 2 ranks: loss 0.000000" in output
