#!/bin/sh
# A TaskManager's health check, which reads the two files that start-flink.sh makes Flink write.
# Arguments: the seconds for which heartbeats may stay out, then the pool's own check if it has one.
set -eu
own_path=${PATH:-/usr/local/bin:/usr/bin:/bin}
PATH=/usr/local/bin:/usr/bin:/bin:$own_path
cd "${MESOS_SANDBOX:-.}"
silence=$1
shift

fail() {
  echo "offergate-check: $*"
  exit 1
}

if [ ! -e log/unwatched ]; then
  [ -s log/registration ] || fail "the TaskManager has not begun to register"
  last=$(tail -n 1 log/registration)
  if [ $# -gt 0 ]; then
    # The pool's own check decides from the first registration on.
    grep -q 'Successful registration' log/registration || fail "not registered since $last"
  else
    case $last in *'Successful registration'*) ;; *) fail "not registered since $last" ;; esac
    [ $(($(date +%s) - $(stat -c %Y log/heartbeat))) -le "$silence" ] || fail "no heartbeat for over ${silence}s"
  fi
fi
PATH=$own_path:$PATH
exec "$@"
