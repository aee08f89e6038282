#!/bin/sh
# Starts a TaskManager or a JobManager in its sandbox, as Flink's config.sh and flink-console.sh would.
# Its name says which: offergate-taskmanager or offergate-jobmanager.
# Its arguments are Java's: options, @conf/jvm.options, @conf/log.options, then the main class with its own.
# What a user typed arrives only in arguments, variables and files, so the shell never parses it.
# src/spec/flink_launch.cc explains the exit statuses 77 to 82.
set -eu
own_path=${PATH:-/usr/local/bin:/usr/bin:/bin}
PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:$own_path
cd "${MESOS_SANDBOX:-.}" && [ -w . ] || exit 77

# With images the fetcher runs as root, and leaves a folder that this user may only rename.
if [ -d conf ] && [ ! -w conf ]; then mv conf conf.fetched && cp -R conf.fetched conf; fi
mkdir -p conf log tmp
chmod 700 conf

if [ -e conf/variables ]; then
  while IFS= read -r line; do printenv "${line%%=*}" >/dev/null || export "${line?}"; done <conf/variables
fi
if [ -d "${OFFERGATE_JAVA_HOME:-}" ]; then export JAVA_HOME="$OFFERGATE_JAVA_HOME"; fi
FLINK_HOME=${FLINK_HOME:-/opt/flink}
case $FLINK_HOME in /*) ;; *) FLINK_HOME=$PWD/$FLINK_HOME ;; esac
export FLINK_HOME HOME="${HOME:-$PWD}" HOSTNAME="${HOSTNAME:-$(uname -n)}" FLINK_CONF_DIR="$PWD/conf" \
  FLINK_LOG_DIR="$PWD/log" FLINK_LOG_PREFIX="$PWD/log/${0#offergate-}" FLINK_BIN_DIR="$FLINK_HOME/bin" \
  FLINK_LIB_DIR="${FLINK_LIB_DIR:-$FLINK_HOME/lib}" FLINK_OPT_DIR="${FLINK_OPT_DIR:-$FLINK_HOME/opt}" \
  FLINK_PLUGINS_DIR="${FLINK_PLUGINS_DIR:-$FLINK_HOME/plugins}"

# flink-dist comes last, so that any other jar can replace its classes.
jars() { [ ! -d "$1" ] || find "$1/" ! -type d -name '*.jar' | sort; }
dist=$(jars "$FLINK_LIB_DIR" | grep '/flink-dist[^/]*$') || exit 78
[ "$(printf '%s\n' "$dist" | wc -l)" -eq 1 ] || exit 81
class_path=$({ jars "$FLINK_LIB_DIR" && jars "$PWD/lib"; } | grep -v '/flink-dist[^/]*$' | tr '\n' :)$dist:$PWD

# default_folder NAME FOLDER...: unless NAME is set, sets it to the first FOLDER that exists.
default_folder() {
  name=$1
  shift
  for folder; do
    if [ -z "$(printenv "$name")" ] && [ -d "$folder" ]; then export "$name=$folder"; fi
  done
}
[ -z "${HADOOP_HOME:-}" ] || default_folder HADOOP_CONF_DIR "$HADOOP_HOME/etc/hadoop" "$HADOOP_HOME/conf"
[ -n "${HADOOP_CLASSPATH:-}" ] || default_folder HADOOP_CONF_DIR /etc/hadoop/conf
default_folder HBASE_CONF_DIR "${HBASE_HOME:+$HBASE_HOME/conf}" /etc/hbase/conf
for entry in "${HADOOP_CLASSPATH:-}" "${HADOOP_CONF_DIR:-}" "${YARN_CONF_DIR:-}" "${HBASE_CONF_DIR:-}"; do
  class_path=$class_path${entry:+:$entry}
done

java=$(PATH=$own_path:$PATH command -v "${JAVA_HOME:+$JAVA_HOME/bin/}java") || exit 79
ask_java() { properties=$("$java" -Xmx32m -XshowSettings:properties -version 2>&1) || true; }
property() { printf '%s\n' "$properties" | sed -n "s/^ *$1 = //p"; }
utf8_locale() {
  for name in C.UTF-8 en_US.UTF-8 $(locale -a 2>/dev/null | grep -ai 'utf-*8'); do
    # These two bytes are one character only if the locale is installed.
    if [ "$(printf '\303\274' | env LC_ALL="$name" wc -m)" -eq 1 ]; then echo "$name" && return; fi
  done
  return 1
}

# Only the locale sets the encoding of Java's arguments, variables and paths, and Mesos gives a task none.
ask_java
locale_options=
if [ "$(property sun.jnu.encoding)" != UTF-8 ]; then
  if utf8=$(utf8_locale); then
    export LC_ALL="$utf8"
    # Java takes its language and formats from the same variables, so it is told those that it had.
    locale_options=$(printf '%s\n' "$properties" |
      sed -En 's/^ *(user\.(language|script|country|variant)(\.format|\.display)?) = /-D\1=/p')
    # Without UTF-8, a Java whose own path is not ASCII does not start at all.
    [ -n "$(property java.specification.version)" ] || ask_java
  else
    echo "offergate: no UTF-8 locale is installed here, so Java reads only ASCII in arguments, variables and paths" >&2
    locale_options="-Dfile.encoding=UTF-8 -Dstdout.encoding=UTF-8 -Dstderr.encoding=UTF-8"
  fi
fi
case $(property java.specification.version) in
  1.* | 9 | 10) exit 80 ;;
  # Flink can install a security manager, which these must be told to allow. Later ones have none.
  18 | 19 | 2[0-3]) set -- -Djava.security.manager=allow "$@" ;;
esac

# Replaces each ${NAME} and ${NAME:-DEFAULT} in a Java argument file.
# shellcheck disable=SC2016
fill_in() {
  while IFS= read -r rest; do
    while [ "${rest#*'${'}" != "$rest" ]; do
      printf '%s' "${rest%%'${'*}"
      rest=${rest#*'${'}
      reference=${rest%%'}'*}
      rest=${rest#*'}'}
      value=$(PATH=$own_path "$printenv" "${reference%%:-*}") || value=
      case $reference in *:-*) value=${value:-${reference#*:-}} ;; esac
      printf '%s' "$value" | tr '\n' ' ' | sed 's/[\\"]/\\&/g'
    done
    printf '%s\n' "$rest"
  done
}
printenv=$(command -v printenv)
{
  [ ! -e conf/jvm.options ] || cat conf/jvm.options
  printf '\n%s\n' "${OFFERGATE_JVM_OPTIONS:-}"
} | fill_in >conf/jvm.filled
mv conf/jvm.filled conf/jvm.options
printf '%s' "${OFFERGATE_CONF:-}" >>conf/config.yaml
unset OFFERGATE_CONF OFFERGATE_JVM_OPTIONS OFFERGATE_JAVA_HOME

# GPU ordinals are 0..N-1 because a worker sees only its own devices, by isolation or CUDA_VISIBLE_DEVICES.
cat >conf/gpus.sh <<'TEXT'
#!/bin/sh
index=0 list=
while [ "$index" -lt "$1" ]; do list=$list,$index index=$((index + 1)); done
echo "${list#,}"
TEXT
chmod +x conf/gpus.sh

[ -e conf/log4j.properties ] || cat >conf/log4j.properties <<'TEXT'
rootLogger.level=${env:ROOT_LOG_LEVEL:-INFO}
rootLogger.appenderRef.out.ref=out
appender.out.name=out
appender.out.type=Console
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %-5p %c{1} %m%n
TEXT
log4j=$(tr -d '"' <conf/jvm.options | sed -n 's/^-Dlog4j2*\.configurationFile=\(file:\)*//p' | tail -n 1)
log4j=${log4j:-conf/log4j.properties}
# Flink's web UI reads these two files.
grep -qs 'log\.file' "$log4j" conf/logback.xml || ln -sf ../stdout "$FLINK_LOG_PREFIX.log"
ln -sf ../stdout "$FLINK_LOG_PREFIX.out"

# For check-taskmanager.sh. The package's logger keeps what this adds out of the user's own log.
case $class_path in */logback-classic*) : >log/unwatched ;; esac
# It is XML because log4j logs an error for each list of filters in a properties file.
cat >conf/log4j-watch.xml <<'TEXT'
<Configuration>
  <Appenders>
    <File name="offergate-registration" fileName="log/registration">
      <RegexFilter regex="(?s)(Connecting to|Close|Successful registration at) [Rr]esource ?[Mm]anager.*"/>
      <PatternLayout pattern="%d %m%n%ex{0}"/>
    </File>
    <File name="offergate-heartbeat" fileName="log/heartbeat">
      <RegexFilter regex="(?s)(Received heartbeat request|Successful registration at resource manager).*"/>
      <PatternLayout pattern=".%ex{0}"/>
    </File>
  </Appenders>
  <Loggers>
    <Logger name="org.apache.flink.runtime.taskexecutor.TaskExecutor" level="DEBUG">
      <AppenderRef ref="offergate-registration"/>
      <AppenderRef ref="offergate-heartbeat"/>
    </Logger>
    <Logger name="org.apache.flink.runtime.taskexecutor">
      <Filters>
        <!-- With DEBUG on, Flink tells why it cannot register at that level only. -->
        <RegexFilter regex="(?s)Could not resolve.*" onMatch="ACCEPT" onMismatch="NEUTRAL"/>
        <ThresholdFilter level="${env:ROOT_LOG_LEVEL:-INFO}"/>
      </Filters>
    </Logger>
  </Loggers>
</Configuration>
TEXT
[ "$0" = offergate-jobmanager ] || log4j=$log4j,conf/log4j-watch.xml

fill_in >conf/log.options <<TEXT
"-Dlog.file=\${FLINK_LOG_PREFIX}.log"
"-Dlog4j.configurationFile=$log4j"
-Dlogback.configurationFile=conf/logback.xml
TEXT

PATH=$own_path
set -f
# shellcheck disable=SC2086
exec "$java" -cp "$class_path" -Djava.io.tmpdir="$PWD/tmp" $locale_options ${JVM_ARGS:-} "$@"
