"""Where the built and the installed programs look for their libraries."""

import re
import subprocess

from harness import MUSTER


def test_no_library_is_sought_in_the_current_folder(tmp_path):
    build = MUSTER.parents[1]
    subprocess.check_call(["cmake", "--install", build, "--prefix", tmp_path])
    binaries = [MUSTER, tmp_path / "bin/muster", *tmp_path.rglob("libmuster.so")]
    binaries += [*build.glob("lib/*.so"), *build.glob("python/muster/*.so")]
    dynamic = subprocess.check_output(["readelf", "--dynamic", *binaries], text=True)
    paths = re.findall(r"Library r(?:un)?path: \[(.*)\]", dynamic)
    assert len(paths) >= 2
    for entry in ":".join(paths).split(":"):
        assert entry.startswith(("/", "$ORIGIN")), paths
