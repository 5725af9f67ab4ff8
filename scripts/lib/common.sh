# shellcheck shell=bash
# Paths, messages and locks for every script. Source this file.

NCCL4J_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." >/dev/null && pwd -P)
NCCL4J_CACHE=${XDG_CACHE_HOME:-~/.cache}/nccl4j
export NCCL4J_ROOT NCCL4J_CACHE

note() {
  echo "${0##*/}: $*" >&2
}

die() {
  note "$@"
  exit 1
}

# Runs a command, and shows its output (on stderr) only if it fails.
quietly() {
  local output status=0
  output=$("$@" 2>&1 </dev/null) || status=$?
  ((status == 0)) || echo "$output" >&2
  return "$status"
}

# Runs a command in a subshell that holds the lock file $1, so that concurrent scripts take turns.
with_lock() {
  local lock=$1
  shift
  (
    if type -P flock >/dev/null; then flock 9; fi
    "$@"
  ) 9>"$lock"
}

# Installs Debian packages, as root or through sudo.
apt_install() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get)
  ((EUID == 0)) || apt=(sudo --non-interactive "${apt[@]}")
  note "installing $*"
  quietly "${apt[@]}" update && quietly "${apt[@]}" install --yes --no-install-recommends "$@"
}
