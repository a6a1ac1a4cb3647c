"""Trains a classifier on a cluster, shows its progress, and saves the model.

python submit.py HOST:PORT FILE LABEL
"""

import sys

import muster

if len(sys.argv) != 4:
    sys.exit(__doc__)
address, path, label = sys.argv[1:]
job = muster.Client(address).submit({"objective": "binary"}, path, label)
model = job.result(on_change=lambda status: print(status.id, status.state, "round", status.round))
model.save("model.txt")
