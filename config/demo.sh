#!/usr/bin/env bash
# What `./dev run` starts: a JobManager, the gateway with its built-in master, and one TaskManager.
# It needs FLINK_HOME. OFFERGATE_LISTEN, FLINK_RPC_PORT and FLINK_REST_PORT move its ports; 0 takes a free one.
set -euo pipefail
gateway=${OFFERGATE_BIN:-$(dirname "$0")/../build/offergate}
work=$(mktemp -d -t offergate-demo-XXXXXX)
children=()

finish() {
  trap '' INT TERM HUP
  kill "${children[@]}" 2>/dev/null || true
  wait
  rm -rf "$work"
}
trap finish EXIT
trap 'exit 0' INT TERM HUP

# start NAME COMMAND... ends with this script, even when that is killed.
start() {
  setpriv --pdeathsig TERM "${@:2}" >"$work/$1.log" 2>&1 &
  children+=($!)
}

give_up() {
  tail -n 15 "$work"/*.log >&2
  echo "$1" >&2
  exit 1
}

check_children() {
  local child
  for child in "${children[@]}"; do
    kill -0 "$child" 2>/dev/null || give_up "A process has ended; its log is above. If a port is taken, set OFFERGATE_LISTEN, FLINK_RPC_PORT or FLINK_REST_PORT."
  done
}

# wait_for WHAT COMMAND...
wait_for() {
  local deadline=$((SECONDS + 300))
  until "${@:2}" >/dev/null 2>&1; do
    check_children
    ((SECONDS < deadline)) || give_up "Gave up waiting for $1."
    sleep 0.2
  done
}

# logged NAME PATTERN prints the first match in that log.
logged() { grep -m 1 -oP "$2" "$work/$1.log"; }
rest_url() { logged jobmanager 'Web frontend listening at \Khttp://[^:]+:\d+'; }
rpc_address() { logged jobmanager 'Actor system started at pekko.tcp://flink@\K[^:]+:\d+'; }
gateway_url() { logged gateway 'is listening on \Khttps?://[^\s"]+'; }
call() { curl --silent --show-error --fail-with-body --noproxy '*' "$@"; }
is_registered() { [[ $(call "$(rest_url)/v1/taskmanagers") == *'"id"'* ]]; }

cat >"$work/config.yaml" <<YAML
jobmanager.rpc.address: 127.0.0.1
jobmanager.rpc.port: ${FLINK_RPC_PORT:-6123}
jobmanager.bind-host: 127.0.0.1
rest.address: 127.0.0.1
rest.bind-address: 127.0.0.1
rest.bind-port: "${FLINK_REST_PORT:-8081}"
YAML
printf '%s\n' rootLogger.level=INFO rootLogger.appenderRef.out.ref=out appender.out.name=out \
  appender.out.type=Console >"$work/log4j.properties"

echo "Starting a JobManager and the gateway"
start jobmanager java -Xmx768m -cp "$FLINK_HOME/lib/*" -Djava.io.tmpdir="$work" \
  -Dlog4j.configurationFile="$work/log4j.properties" --add-opens=java.base/java.util=ALL-UNNAMED \
  --add-opens=java.base/java.lang=ALL-UNNAMED \
  org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint --configDir "$work"
start gateway "$gateway" serve --data-dir "$work/data" --flink-home "$FLINK_HOME" "$@"
wait_for "the gateway" gateway_url
wait_for "the JobManager" rest_url

# pool ID
pool() { echo "{\"id\": \"$1\", \"cpus\": 0.5, \"memory\": \"1g\", \"flink\": {\"jobmanager\": \"$(rpc_address)\"}}"; }
echo "Requesting a TaskManager"
call "$(gateway_url)/v1/pools" -d "$(pool demo)" >"$work/request.log" || give_up "The gateway refused the pool."
wait_for "the TaskManager; $(gateway_url)/v1/pools/demo said why" is_registered

pool more >"$work/more.json"
sed "s|^state_dir: .*|state_dir: $work/counter|" "$(dirname "$0")/counter.yaml" >"$work/counter.yaml"
client="$(realpath "$gateway") --url $(gateway_url)"

cat <<TEXT

A TaskManager has registered with Flink.

  Dashboard  $(gateway_url)/
  Flink      $(rest_url)/
  Logs       $work/

Ask for another:

  $client apply -f $work/more.json

Or let the gateway run a whole job, which counts on from its state after a restart or a change:

  $client apply -f $work/counter.yaml --wait

Ctrl-C stops everything.
TEXT
wait -n || true
check_children
