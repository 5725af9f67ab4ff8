# shellcheck shell=bash
# What generate-bindings and check-bindings agree on: the libraries, their headers and their fingerprints.

# shellcheck source=scripts/lib/tools.sh
source "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

BINDINGS_CONFIG=$NCCL4J_ROOT/jextract-config

# Sets the array `libraries` to the arguments, or to every library if there are none.
select_libraries() {
  local library known=()
  for library in "$BINDINGS_CONFIG"/*/; do known+=("$(basename "$library")"); done
  libraries=("$@")
  (($#)) || libraries=("${known[@]}")
  for library in "${libraries[@]}"; do
    [[ " ${known[*]} " == *" $library "* ]] || die "unknown library '$library'; choose from: ${known[*]}"
  done
}

# Sets the array `include_flags` to the -I options for the library $1, fetching its headers if need be.
select_headers() {
  local cuda dlpack nccl verbs
  include_flags=(-I "$NCCL4J_ROOT")
  if [[ $1 == cuda || $1 == cudart || $1 == nccl ]]; then
    cuda=$(cuda_include_dir) || exit
    include_flags+=(-I "$cuda")
  fi
  if [[ $1 == nccl ]]; then
    nccl=$(nccl_home) || exit
    include_flags+=(-I "$nccl/include")
  fi
  if [[ $1 == nvml ]]; then
    cuda=$(tool_env nvml-headers) || exit
    include_flags+=(-I "$cuda/targets/x86_64-linux/include")
  fi
  if [[ $1 == dlpack ]]; then
    dlpack=$(tool_env dlpack) || exit
    include_flags+=(-I "$dlpack/include")
  fi
  if [[ $1 == verbs ]]; then
    verbs=$(tool_env verbs-headers) || exit
    include_flags+=(-I "$verbs/include")
  fi
}

stubs_dir() {
  echo "$NCCL4J_ROOT/src/generated/java/io/github/nccl4j/bindings/$1"
}

# The file that records which inputs gave the stubs of the library $1.
fingerprint_file() {
  echo "$NCCL4J_ROOT/src/generated/$1.fingerprint"
}

# Hashes all that decides the stubs of the library $1. Comments and spacing decide nothing.
inputs_fingerprint() {
  {
    sed -E 's/(^| )#.*//' "$BINDINGS_CONFIG/$1"/{includes,options}.txt
    cat "$BINDINGS_CONFIG/$1/header.h"
    case $1 in
      nccl) echo "$NCCL_HEADERS_VERSION $CUDA_HEADERS_VERSION" ;;
      cuda | cudart | nvml) echo "$CUDA_HEADERS_VERSION" ;;
      dlpack) echo "$DLPACK_HEADER_VERSION" ;;
      verbs) echo "$VERBS_HEADERS_VERSION" ;;
      abi) gcc -fpreprocessed -dD -E -P -w "$NCCL4J_ROOT/cuda-kernels/abi.h" ;;
    esac
  } | tr -d '[:space:]' | sha256sum | cut -d' ' -f1
}

stubs_fingerprint() {
  (cd "$(stubs_dir "$1")" && find . -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum) | sha256sum | cut -d' ' -f1
}

require_gcc() {
  type -P gcc >/dev/null || die "needs gcc and the C library's headers (on Debian: apt install gcc libc6-dev)"
}
