#!/bin/sh
# Runs a command in a Docker container as the owner of the sandbox, whose number only the agent knows.
# Arguments: the command. It starts as root, and stays root in an image without GNU chroot.
set -eu
own_path=${PATH:-}
PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:$own_path
cd "${MESOS_SANDBOX:?}"
export HOME="${OFFERGATE_HOME:-$PWD}"
unset OFFERGATE_HOME
owner=$(stat -c %u:%g .)
if [ "${owner%:*}" != 0 ] && chroot --version >/dev/null 2>&1; then
  # Docker makes these as root.
  for folder in volume-*; do [ ! -d "$folder" ] || chown "$owner" "$folder"; done
  # Hadoop's login fails for a user without a name.
  id "${owner%:*}" >/dev/null 2>&1 || echo "worker:x:$owner::$PWD:/bin/sh" >>/etc/passwd || true
  set -- "$(command -v chroot)" --userspec="$owner" --groups= --skip-chdir / "$@"
fi
PATH=$own_path
exec "$@"
