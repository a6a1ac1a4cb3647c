"""The installed package, as a project outside the tree uses it."""

import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from harness import MUSTER, PATIENCE_SECONDS, REPOSITORY, own_home


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Installs Muster, moves it, and builds examples/ and the manual's first program against it."""
    folder = tmp_path_factory.mktemp("project")
    subprocess.check_call(["cmake", "--install", MUSTER.parents[1], "--prefix", folder / "staged"])
    prefix = (folder / "staged").rename(folder / "prefix")
    source = shutil.copytree(REPOSITORY / "examples", folder / "source")
    manual = (REPOSITORY / "docs/library.md").read_text()
    program = re.search(r"```cpp\n(.*?)```", manual, re.DOTALL)[1]
    (source / "manual.cc").write_text(program + "#include <muster/backend.h>\n")
    with (source / "CMakeLists.txt").open("a") as lists:
        lists.write(
            "add_executable(manual manual.cc)\ntarget_link_libraries(manual Muster::muster)\n"
        )
    subprocess.check_call(
        ["cmake", "-S", source, "-B", folder, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"]
    )
    subprocess.check_call(["cmake", "--build", folder])
    return folder


def launch(cluster, size, *command):
    env = {"MUSTER_COORDINATOR": cluster.address, "MUSTER_WORLD_SIZE": str(size)}
    env |= own_home() | {"MUSTER_TIMEOUT": str(PATIENCE_SECONDS)}
    ranks = [
        subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) for _ in range(size)
    ]
    outputs = sorted(rank.communicate()[0] for rank in ranks)
    assert [rank.returncode for rank in ranks] == [0] * size
    return "".join(outputs).splitlines()


def test_the_example_runs_on_a_2x2x2_mesh(project, empty_cluster):
    def line(rank):
        sums = (
            f"model.{axis}.{rank & ~stride}={rank + (rank ^ stride)}"
            for axis, stride in (("dp", 4), ("pp", 2), ("tp", 1))
        )
        return f"rank {rank} {' '.join(sums)}"

    lines = launch(empty_cluster, 8, project / "mesh_all_reduce", "dp=2,pp=2,tp=2")
    assert lines == [line(rank) for rank in range(8)]


@pytest.mark.parametrize("fewest", [2, 3])
def test_a_program_hears_who_was_lost_and_rejoins(project, empty_cluster, fewest):
    env = {"MUSTER_COORDINATOR": empty_cluster.address, "MUSTER_WORLD_SIZE": "3"} | own_home()
    env |= {"MUSTER_MIN_WORLD_SIZE": str(fewest), "MUSTER_TIMEOUT": "8"}

    def start():
        rank = subprocess.Popen(project / "elastic", env=env, stdout=subprocess.PIPE, text=True)
        stack.enter_context(rank)
        stack.callback(rank.kill)
        return rank

    with ExitStack() as stack:
        victim, *survivors = (start() for _ in range(3))
        for rank in victim, *survivors:
            assert any("of 3 at step" in line for line in rank.stdout)
        victim.kill()
        for rank in survivors:
            assert f"pid {victim.pid}) was lost: its connections" in rank.stdout.readline()
        if fewest == 2:
            assert all("of 2 at step" in rank.stdout.readline() for rank in survivors)
        assert "of 3 at step" in start().stdout.readline()


def test_the_example_runs_alone(project):
    assert subprocess.check_output(project / "mesh_all_reduce", env={}) == b"rank 0 model.dp.0=0\n"


def test_the_manuals_program(project, empty_cluster):
    assert launch(empty_cluster, 4, project / "manual") == ["OK 1"]


def test_the_library_shows_no_grpc_and_links_no_learner(project):
    headers = "".join(path.read_text() for path in (project / "prefix/include").rglob("*.h"))
    assert set(re.findall(r"#include [<\"](\w+)/", headers)) == {"absl", "muster"}
    library = next((project / "prefix").rglob("libmuster.so"))
    needed = subprocess.check_output(["ldd", library], text=True)
    assert not re.search("arrow|parquet|tbb|nccl|sqlite", needed)


def test_the_installed_command_needs_nothing_from_the_checkout(project):
    command = project / "prefix/bin/muster"
    assert str(REPOSITORY) not in subprocess.check_output(["ldd", command], text=True)
    assert subprocess.check_output([command, "--version"]).startswith(b"muster ")
