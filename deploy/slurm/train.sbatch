#!/usr/bin/env bash
# Trains on a cluster that lasts as long as the allocation. The arguments are `muster train`'s.
# Submit it from a folder that holds the data and that all nodes share:
#   sbatch --nodes 4 --gpus-per-node 8 train.sbatch data/ --label y --objective binary -o model.txt
#SBATCH --job-name muster
#SBATCH --ntasks-per-node 1
#SBATCH --exclusive
set -euo pipefail

# This node's address as the last node sees it. Here its name may stand for loopback.
address=$(srun --nodes 1 --ntasks 1 --relative $((SLURM_JOB_NUM_NODES - 1)) \
  getent ahostsv4 "$(hostname)" | awk 'NR == 1 {print $1}')

# Other users share the network, so the job has certificates and tokens of its own.
secrets=$(mktemp -d "$PWD/.muster-XXXXXX")
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$secrets"' EXIT
variables=$(muster credentials "$secrets" --host "$address")
eval "$variables"

mkfifo "$secrets/ready"
muster coordinator --listen "$address:0" >"$secrets/ready" &
read -r _ _ MUSTER_COORDINATOR <"$secrets/ready"
export MUSTER_COORDINATOR

# A node has a worker for each GPU, or one on its CPUs.
gpus=${SLURM_GPUS_ON_NODE:-0}
export MUSTER_DEVICE=cpu
((gpus == 0)) || MUSTER_DEVICE=cuda
MUSTER_TOKEN_FILE=$secrets/worker.token \
  srun --kill-on-bad-exit --cpus-per-task "$SLURM_CPUS_ON_NODE" muster worker --data-root "$PWD" &
workers=$!

muster train --workers $((SLURM_JOB_NUM_NODES * (gpus > 0 ? gpus : 1))) "$@" &
training=$!
# If the workers end first, the job would wait for new ones.
wait -n -p ended $training $workers
[[ $ended == "$training" ]]
