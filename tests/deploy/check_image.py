"""The images. Run by scripts/test-deploy."""

import os
from contextlib import closing

import pytest
from container import Image
from control_plane import run
from harness import write_table

NCCL = "/opt/muster/lib/muster/libnccl.so.2"


@pytest.fixture(params=["cpu", "gpu"])
def variant(request):
    return request.param


@pytest.fixture
def image(variant):
    with closing(Image(variant)) as image:
        yield image


def test_it_trains_and_predicts_as_its_own_user(image, tmp_path):
    uid = int(image.user.split(":")[0])
    write_table(tmp_path / "train.csv", 2000)
    os.chown(tmp_path, uid, -1)

    def muster(line):
        words = image.entrypoint + line.split()
        return run(*image.command(words, mounts=[(tmp_path, image.folder, False)]))

    muster("train train.csv --label y --objective binary --workers 2 --output model.txt")
    assert (tmp_path / "model.txt").stat().st_uid == uid != 0
    predictions = muster("predict model.txt train.csv").split()[1:]
    labels = [line[-1] for line in (tmp_path / "train.csv").read_text().split()[1:]]
    right = sum((float(p) > 0.5) == (y == "1") for p, y in zip(predictions, labels, strict=True))
    assert right > 1800


def test_only_the_gpu_image_has_nccl_and_neither_has_a_compiler(image, variant):
    assert not list(image.root.glob("usr/**/bin/*cc"))
    assert (image.root / NCCL[1:]).exists() == (variant == "gpu")
    binary = (image.root / "opt/muster/bin/muster").read_bytes()
    assert (b"ncclGetUniqueId" in binary) == (b".nv_fatbin" in binary) == (variant == "gpu")
    if variant == "gpu":
        # The loader finds it by the name that workers ask for.
        env = {"LD_PRELOAD": "libnccl.so.2", "LD_TRACE_LOADED_OBJECTS": "1"}
        words = ["env", *(f"{name}={value}" for name, value in env.items()), "muster"]
        libraries = run(*image.command(words))
        assert "libnccl.so.2 => /opt/muster" in libraries and "not found" not in libraries
