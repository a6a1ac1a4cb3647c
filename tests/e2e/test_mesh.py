"""`muster mesh`, and the examples in docs/mesh.md."""

import json
import re
import shlex
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs/mesh.md"
EXAMPLES = re.findall(r"^\$ muster (.*)\n((?:[^$`].*\n|\n)*)", DOCS.read_text(), re.MULTILINE)


@pytest.mark.parametrize(("command", "output"), EXAMPLES, ids=[command for command, _ in EXAMPLES])
def test_the_documented_examples(muster, command, output):
    assert muster.run(*shlex.split(command)).stdout.rstrip() == output.rstrip()


def test_json_without_a_rank_or_an_axis(muster):
    assert muster.json("mesh", "2x2", "--along=0") == [[0, 2], [1, 3]]
    assert muster.json("mesh", "2x2", "--rank", 3) == [[1, 3], [2, 3]]
    assert muster.json("mesh", "2x2") == [[[0, 2], [1, 3]], [[0, 1], [2, 3]]]
    assert muster.json("mesh", "2", "--tensor-map=0", "--tensor=6") == [[[0, 3]], [[3, 6]]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("2x2 --along=0 --tensor-map=0", "not both"),
        ("2x2 --along=tp", "no axis 'tp'"),
        ("2x2 --devices 0,1,two,3", "--devices: 'two' is not an integer"),
        ("2x2 --devices 0,1,2", "does not fit 3 devices"),
        ("2x2 --tensor 4x4", "--tensor needs --tensor-map"),
        ("100000x100000", "more than 1048576 devices"),
    ],
)
def test_a_wrong_call_is_explained(muster, arguments, message):
    assert message in muster.run("mesh", *arguments.split(), status=2).stderr


def test_the_shared_cases(muster, shared):
    options = {"along_dim": "--along", "along_multi_dim": "--along", "tensor_map": "--tensor-map"}
    for case in json.loads((shared / "cases/device_matrix.json").read_text()):
        shape, devices, args = (",".join(map(str, case[k])) for k in ("shape", "devices", "args"))
        call = ["mesh", shape, f"--devices={devices}", "--rank", case["rank"]]
        if case["op"] in options:
            call.append(f"{options[case['op']]}={args}")
        if "error" in case:
            muster.run(*call, status=2)
        else:
            assert muster.json(*call) == case["expect"], case
