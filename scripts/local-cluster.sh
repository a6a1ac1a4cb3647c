# Sourced by scripts that run a coordinator and workers on loopback. Set `muster` to the command
# first. Provides `scratch`, a folder; it and every process started here go when the script exits.

scratch=$(mktemp -d)
cluster_pids=()
export MUSTER_HOME=$scratch/.muster  # For the cluster's token.

stop_cluster() {
  ((${#cluster_pids[@]})) || return 0
  kill "${cluster_pids[@]}" 2>/dev/null || true
  wait "${cluster_pids[@]}" 2>/dev/null || true
  cluster_pids=()
}
trap 'stop_cluster; rm -rf "$scratch"' EXIT

# Sets `coordinator` to its address.
start_coordinator() {
  local folder
  folder=$(mktemp -d -p "$scratch")
  mkfifo "$folder/ready"
  "$muster" coordinator --listen 127.0.0.1:0 --state "$folder/state" \
    >"$folder/ready" 2>>"$scratch/cluster.log" &
  cluster_pids+=($!)
  read -r _ _ coordinator <"$folder/ready" || { cat "$scratch/cluster.log" >&2 && return 1; }
}

# start_worker OPTION...
start_worker() {
  "$muster" worker --coordinator "$coordinator" --data-root "$scratch" "$@" \
    2>>"$scratch/cluster.log" &
  cluster_pids+=($!)
}
