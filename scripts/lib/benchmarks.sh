# shellcheck shell=bash
# Builds the benchmarks. Source this file.

# shellcheck source=scripts/lib/java.sh
source "$(dirname "${BASH_SOURCE[0]}")/java.sh"

BENCHMARKS=$NCCL4J_ROOT/benchmarks/target

# Makes classes/, lib/ and peers/ under BENCHMARKS unless they are newer than their sources. Call use_jdk first.
build_benchmarks_if_stale() {
  local sources=$NCCL4J_ROOT/benchmarks flags=(-O2 -Wall -Wextra -Werror -shared -fPIC)
  build_jar_if_stale
  mkdir -p "$BENCHMARKS/peers"
  if [[ ! -f $BENCHMARKS/built || -n $(find "$sources"/{pom.xml,src} "$NCCL4J_JAR" -newer "$BENCHMARKS/built" -print -quit) ]]; then
    note "building the benchmarks"
    rm -rf "${BENCHMARKS:?}"/{built,lib,classes,generated-sources,peers/*}
    quietly maven --quiet --file benchmarks/pom.xml compile dependency:copy-dependencies -DincludeScope=runtime \
      -DoutputDirectory="$BENCHMARKS/lib" || die "the benchmarks' build failed"
    cc "${flags[@]}" -o "$BENCHMARKS/peers/libnccl_peer.so" "$sources/src/main/c/nccl_peer.c" -ldl ||
      die "cannot build the C peer (on Debian: apt install gcc)"
    touch "$BENCHMARKS/built"
  fi
  if [[ ! -f $BENCHMARKS/peers/libmpi_peer.so ]] && has_mpi_headers; then
    mpicc "${flags[@]}" -o "$BENCHMARKS/peers/libmpi_peer.so" "$sources/src/main/c/mpi_peer.c"
  fi
}

has_mpi_headers() {
  mpicc -E -x c - <<<'#include <mpi.h>' &>/dev/null
}
