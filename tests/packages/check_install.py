"""Each way of installing trains the same model, with the checkout out of reach."""

import os
import shutil
import subprocess

from debian_root import TRAIN, package
from harness import MUSTER, REPOSITORY

MAIN_JOB = f"""
muster coordinator >/dev/null &
until muster health >/dev/null; do sleep 0.1; done
for _ in 1 2 3 4; do muster worker --threads 1 --data-root /srv/muster & done
muster {TRAIN} --coordinator 127.0.0.1:7420 --mesh 2x2 -o model.txt >/dev/null
muster predict model.txt /srv/muster/train.csv | wc -l
cat model.txt
"""
# Nothing listens there, but the S3 library has to load before it can find that out.
ASK_S3 = "AWS_ENDPOINT_URL=http://127.0.0.1:1 muster importance s3://data/model.txt 2>&1 || true"


def check_command(root, model, folder):
    def run(script):
        return root.run(f"PATH='{folder}':$PATH; {script}", user="user")

    assert run("muster --version") == subprocess.check_output([MUSTER, "--version"], text=True)
    assert run(MAIN_JOB) == "5001\n" + model
    assert "NETWORK_CONNECTION" in run(ASK_S3)


def test_the_deb(clean_root, model):
    clean_root.install(package(".deb"))
    check_command(clean_root, model, "/usr/bin")
    assert (clean_root / "/usr/share/bash-completion/completions/muster").stat().st_size > 0
    assert clean_root.run("dpkg --verify muster; dpkg --purge muster >/dev/null") == ""
    assert clean_root.run("find /usr /etc -iname '*muster*'") == ""


def test_the_tarball(clean_root, model):
    shutil.copy(package(".tar.gz"), clean_root / "/tmp/muster.tar.gz")
    unpack = "tar xf /tmp/muster.tar.gz; mv muster-* 'moved here'; mkdir bin"
    clean_root.run(f"{unpack}; ln -s ~/'moved here/bin/muster' bin", user="user")
    check_command(clean_root, model, "/home/user/bin")


def test_a_build_of_a_clone(clean_root, model, tmp_path):
    clone = tmp_path / "clone"
    subprocess.check_call(["git", "clone", "--quiet", f"file://{REPOSITORY}", clone])
    cached = os.environ | {"CCACHE_BASEDIR": str(clone), "CCACHE_NOHASHDIR": "1"}
    subprocess.check_call([clone / "scripts/build", "muster", "muster_shared"], env=cached)
    subprocess.check_call(["cmake", "--install", clone / "build", "--prefix", clean_root / "/opt"])
    shutil.rmtree(clone)
    # The system's libraries, as on the machine that built it.
    needs = subprocess.check_output(["dpkg-deb", "-f", package(".deb"), "Depends"], text=True)
    clean_root.install(*(need.split()[0] for need in needs.split(",")))
    check_command(clean_root, model, "/opt/bin")
