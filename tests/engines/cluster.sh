# Three Ray nodes, each in a network namespace of its own. Run in fresh network, mount and process namespaces:
#     cluster.sh PYTHON FOLDER
# Only the driver can see FOLDER, which holds the scenario, and no two nodes share a temporary folder.
set -euo pipefail
python=$1 folder=$2
mount -t tmpfs none /run
ip link set lo up
ip link add hub type bridge
ip link set hub up
for k in 1 2 3; do
  ip netns add n$k
  ip link add v$k type veth peer name eth0 netns n$k
  ip link set v$k master hub up
  ip -n n$k addr add 10.77.0.$k/24 dev eth0
  ip -n n$k link set eth0 up
  ip -n n$k link set lo up
done
mkdir /run/ray

# `ray start`, less the process that looks for a cloud's metadata service.
ray='import sys; from ray._private.node import Node; Node.start_api_server = lambda *a, **k: None
from ray.scripts.scripts import main; main()'
node() {
  local k=$1; shift
  ip netns exec n$k unshare -m sh -c 'mount -t tmpfs none "$0" && { [ $1 = 1 ] || mount -t tmpfs none /run/ray; } && shift && exec "$@"' \
    "$folder" $k "$python" -c "$ray" start --node-ip-address 10.77.0.$k --num-cpus 1 --num-gpus 0 --resources '{"TPU": 0}' \
    --object-store-memory 100000000 --disable-usage-stats "$@"
}
cd /
node 1 --head --include-dashboard false --temp-dir /run/ray
node 2 --address 10.77.0.1:6379 &
node 3 --address 10.77.0.1:6379 &
wait
cd "$folder"
RAY_TMPDIR=/run ip netns exec n1 "$python" -m sim run scenario.yaml --out out --set engine.address=10.77.0.1:6379 --actors 3
for k in 2 3; do ip netns exec n$k cat /sys/class/net/eth0/statistics/tx_bytes; done > sent.txt
