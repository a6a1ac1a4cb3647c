"""Imports run one way, as docs/architecture.md lays out."""

import re
from graphlib import TopologicalSorter

from harness import REPOSITORY

BASE = ("common/", "proto/")
# The coordinator's core: each folder uses only those before it.
CORE = tuple(
    f"coordinator/{name}/" for name in ("state", "members", "worlds", "jobs", "reservations")
)
# And the loader's.
DATA_NAMES = "cells arrow files search formats text parquet memory ranks table bins loader"
DATA = tuple(f"worker/data/{name}/" for name in DATA_NAMES.split())
DATA_BASE = ("common/", "worker/comm/", "worker/simd/") + tuple(
    f"worker/data/{name}.h" for name in ("dataset", "feature_batch", "options", "row_set")
)
# The learner's folders, and what each uses besides the shared headers at the top of worker/tree/.
TREE_FOLDERS = {
    "model": (),
    "split": (),
    "params": (),
    "eval": ("binned_tree.h",),
    "cpu": ("binned_tree.h", "eval/", "kernels.h", "split/"),
    "cuda": ("binned_tree.h", "eval/", "kernels.h", "split/"),
    "grow": ("binned_tree.h", "kernels.h", "model/", "split/"),
}
TREE_BASE = ("common/", "worker/comm/", "worker/simd/", "worker/data/")
TREE_SHARED_NAMES = """fixed_point histogram_layout host_block list_tiles mesh objective packed_sum
    parallel params portable_math ranking residuals sampling"""
TREE_SHARED = tuple(f"worker/tree/{name}.h" for name in TREE_SHARED_NAMES.split())
# What a file may include besides its own layer, which is the longest of these that it is in.
USES = {
    "common/": (),
    "proto/": ("common/",),
    **{folder: BASE + CORE[:position] for position, folder in enumerate(CORE)},
    "coordinator/security/": BASE,
    "coordinator/": BASE,
    "worker/": ("common/",),
    "worker/comm/": ("common/",),
    "worker/member/": (*BASE, "worker/comm/"),
    **{folder: DATA_BASE + DATA[:position] for position, folder in enumerate(DATA)},
    "worker/data/": DATA_BASE,
    **{
        f"worker/tree/{folder}/": (*TREE_BASE, *TREE_SHARED, *(f"worker/tree/{x}" for x in uses))
        for folder, uses in TREE_FOLDERS.items()
    },
    "worker/tree/": TREE_BASE,
    "worker/daemon/": (*BASE, "worker/"),
    "client/": (*BASE, "coordinator/", "worker/"),
}
# The only places that may include a library's headers.
LIBRARIES = {
    r"grpc|.*\.grpc\.pb\.h": (
        "proto/rpc.",
        "coordinator/rpc/",
        "coordinator/server.cc",
        "worker/member/session.cc",
        "client/",
    ),
    r"gloo/": ("worker/comm/host/",),
    r"nccl\.h": ("worker/comm/nccl/",),
    r"cuda_|cub/": ("worker/comm/nccl/", "worker/tree/cuda/"),
    r"arrow/|parquet/": ("worker/data/arrow/module/", "worker/data/memory/arrow_columns.cc"),
    r"sqlite3\.h": ("coordinator/state/",),
}

INCLUDES = {
    str(path.relative_to(REPOSITORY)): re.findall(r'^#include [<"](.+)[>"]', path.read_text(), re.M)
    for folder in ("common", "proto", "coordinator", "worker", "client")
    for path in (REPOSITORY / folder).rglob("*")
    if path.suffix in (".h", ".cc", ".cu", ".cuh")
}
EDGES = [(file, header) for file, headers in INCLUDES.items() for header in headers]


def may_include(file, header):
    layer = max(filter(file.startswith, USES), key=len)
    return header.startswith((layer, *USES[layer]))


def test_a_layer_includes_only_those_below_it():
    own = [(file, header) for file, header in EDGES if header.startswith(tuple(USES))]
    assert own
    assert [edge for edge in own if not may_include(*edge)] == []


def test_a_library_is_known_only_to_its_adapter():
    strays = [
        (file, header)
        for file, header in EDGES
        for pattern, places in LIBRARIES.items()
        if re.match(pattern, header) and not file.startswith(places)
    ]
    assert strays == []


def test_no_header_includes_itself_through_others():
    assert set(TopologicalSorter(INCLUDES).static_order()) >= INCLUDES.keys()
