"""Runs clang-tidy on each source of a finished Ninja build that changed since it last passed.

A pass is remembered, outside the checkout, under a hash of the checks, the source and every header
of the project that it includes. Usage: tidy.py BUILD [BASE], where BASE is a commit whose files
count as having passed.
"""

import hashlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "muster" / "tidy"


def project_inputs(build: Path) -> dict[Path, list[Path]]:
    """Maps each hand-written C++ source to the hand-written files that it is compiled from."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    inputs = {}
    for entry in listing.split("\n\n"):
        paths = [Path(os.path.normpath(build / line.strip())) for line in entry.splitlines()[1:]]
        own = [p for p in paths if p.is_relative_to(ROOT) and not p.is_relative_to(build)]
        own = [p for p in own if not p.is_relative_to(ROOT / ".deps")]
        if own and own[0] == paths[0] and own[0].suffix == ".cc" and "(VALID)" in entry:
            inputs[own[0]] = own
    return {source: own for source, own in inputs.items() if all(p.exists() for p in own)}


def pass_mark(inputs: list[Path]) -> Path:
    digest = hashlib.sha256((ROOT / ".clang-tidy").read_bytes())
    for path in sorted(set(inputs)):
        digest.update(path.read_bytes())
    return PASSES / digest.hexdigest()


def tidy(build: Path, source: Path, mark: Path) -> bool:
    command = ["clang-tidy-19", "-p", str(build), "--quiet", str(source)]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode == 0:
        mark.touch()
    else:
        print(run.stdout or run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    PASSES.mkdir(parents=True, exist_ok=True)
    inputs = project_inputs(build)
    marks = {source: pass_mark(files) for source, files in inputs.items()}
    changed = [source for source, mark in marks.items() if not mark.exists()]
    if len(sys.argv) > 2:
        names = subprocess.check_output(["git", "diff", "--name-only", sys.argv[2]], text=True)
        touched = {ROOT / name for name in names.splitlines()}
        changed = [source for source in changed if touched.intersection(inputs[source])]
    print(f"clang-tidy: {len(changed)} of {len(marks)} sources changed", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda source: tidy(build, source, marks[source]), changed))
    return 0 if marks and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
