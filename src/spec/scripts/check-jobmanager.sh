#!/bin/sh
# A JobManager's health check, which reads the file that it touches whenever Flink answers.
# Arguments: the seconds for which Flink may be silent, then the pool's own check if it has one.
set -eu
own_path=${PATH:-/usr/local/bin:/usr/bin:/bin}
PATH=/usr/local/bin:/usr/bin:/bin:$own_path
cd "${MESOS_SANDBOX:-.}"
if [ ! -e log/heartbeat ] || [ $(($(date +%s) - $(stat -c %Y log/heartbeat))) -gt "$1" ]; then
  echo "offergate-check: Flink does not answer"
  exit 1
fi
shift
PATH=$own_path:$PATH
exec "$@"
