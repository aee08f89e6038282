#!/usr/bin/env bash
# What ./dev installs. Debian packages go on the machine, and everything else into .deps/.

deps=$PWD/.deps

fail() {
  echo "dev: $*" >&2
  exit 1
}

need_packages() {
  local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  command -v dpkg-query >/dev/null || fail "this is not Debian; install what docs/development.md lists, and run cmake"
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_tools() {
  need_packages g++ cmake ninja-build pkg-config ca-certificates nlohmann-json3-dev libssl-dev libspdlog-dev \
    libcli11-dev libsqlitecpp-dev libsqlite3-dev libyaml-cpp-dev libre2-dev libjemalloc-dev libzookeeper-mt-dev \
    libpq-dev
}

# conda_package FOLDER ARGUMENT... leaves no half-made folder behind.
conda_package() {
  micromamba create -y -q -p "$1" -c conda-forge "${@:2}" >/dev/null || {
    rm -rf "$1"
    fail "micromamba could not install ${*: -1}"
  }
}

# release_archive FOLDER URL SUM_COMMAND SUMS_URL CURE leaves no half-made FOLDER behind.
release_archive() {
  local folder=$1 url=$2 sum=$3 sums_url=$4 cure=$5 name=${2##*/} work
  need_packages curl >&2
  mkdir -p "$deps"
  work=$(mktemp -d "$deps/download-XXXXXX")
  curl -fL --fail-early --remote-name-all --output-dir "$work" "$url" "$sums_url" ||
    fail "could not download $name; $cure"
  (cd "$work" && "$sum" --check --quiet --ignore-missing "${sums_url##*/}" >&2) ||
    fail "the checksum of $name is wrong; try again"
  tar -xzf "$work/$name" --no-same-owner --strip-components=1 --one-top-level="$work/unpacked" ||
    fail "could not unpack $name"
  mv "$work/unpacked" "$folder"
  rm -r "$work"
}

# Prints the home of that version of Flink.
fetch_flink() {
  local version=$1 home=$deps/flink-$1
  if [[ ! -e $home ]]; then
    echo "Fetching Flink $version" >&2
    mkdir -p "$deps"
    if command -v micromamba >/dev/null; then
      conda_package "$deps/conda-flink-$version" --no-deps "apache-flink-libraries=$version"
      ln -s "conda-flink-$version/pyflink" "$home"
    else
      local url=https://archive.apache.org/dist/flink/flink-$version/flink-$version-bin-scala_2.12.tgz
      release_archive "$home" "$url" sha512sum "$url.sha512" "unpack a Flink yourself and set FLINK_HOME"
    fi
  fi
  readlink -f "$home"
}

# flink_scripts HOME VERSION prints the folder of Flink's launch scripts, which conda-forge packs apart.
flink_scripts() {
  local prefix=$deps/conda-flink-scripts-$2
  if [[ -e $1/bin/taskmanager.sh ]] || ! command -v micromamba >/dev/null; then
    echo "$1/bin"
    return
  fi
  [[ -e $prefix ]] || conda_package "$prefix" --no-deps "apache-flink=$2"
  dirname "$(find "$prefix" -name taskmanager.sh -print -quit)"
}

need_flink() {
  command -v javac >/dev/null || need_packages openjdk-17-jdk-headless
  [[ -n ${FLINK_HOME:-} ]] || FLINK_HOME=$(fetch_flink 2.2.0)
  compgen -G "$FLINK_HOME/lib/flink-dist*.jar" >/dev/null || fail "FLINK_HOME ($FLINK_HOME) has no lib/flink-dist*.jar"
  export FLINK_HOME
}

need_both_flinks() {
  need_flink
  [[ -n ${FLINK_1_20_HOME:-} ]] || FLINK_1_20_HOME=$(fetch_flink 1.20.1)
  export FLINK_1_20_HOME
}

# Debian 12's Node is 18, which the test tools no longer run on.
need_node() {
  PATH=$deps/node/bin:$PATH
  if ! node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' 2>/dev/null; then
    if command -v micromamba >/dev/null; then
      conda_package "$deps/node" nodejs=22
    else
      local release=https://nodejs.org/dist/v22.20.0 arch
      arch=$(dpkg --print-architecture)
      release_archive "$deps/node" "$release/node-${release##*/}-linux-${arch/amd64/x64}.tar.gz" sha256sum \
        "$release/SHASUMS256.txt" "put Node 20 or newer on the PATH"
    fi
    hash -r
  fi
  [[ tests/node_modules/.package-lock.json -nt tests/package-lock.json ]] || (cd tests && npm ci --no-audit --no-fund)
}

# Debian's clang-tidy 14 also checks every library header, which takes it twice as long.
need_clang_tidy() {
  clang_tidy=$deps/clang-tidy/bin/clang-tidy
  if ! command -v micromamba >/dev/null; then
    need_packages clang-tidy
    clang_tidy=clang-tidy
  elif [[ ! -e $clang_tidy ]]; then
    conda_package "$deps/clang-tidy" clang-22 clang-tools=22
  fi
}

need_test_tools() {
  need_packages libgtest-dev libgmock-dev chromium fonts-dejavu-core nginx-light zookeeper prometheus openssl curl \
    unzip zip git dpkg-dev file procps postgresql pgbouncer sqlite3 locales junit4
  need_node
  need_both_flinks
  # These are the nearest versions that conda-forge has scripts of.
  FLINK_SCRIPTS=$(flink_scripts "$FLINK_HOME" 2.1.0)
  FLINK_1_20_SCRIPTS=$(flink_scripts "$FLINK_1_20_HOME" 1.20.0)
  export FLINK_SCRIPTS FLINK_1_20_SCRIPTS
}
