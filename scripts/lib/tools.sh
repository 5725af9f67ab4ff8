# shellcheck shell=bash
# Pinned tools, each in a conda-forge environment that is made on first use and kept in the user's cache.
# Source this file; its functions print a path on stdout and everything else on stderr.

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=jextract-config/versions.sh
source "$NCCL4J_ROOT/jextract-config/versions.sh"

# Prints the packages of the environment $1. Every tool's pin is here.
tool_packages() {
  case $1 in
    lint) echo clang-format=19.1.7 shellcheck=0.10.0 ;;
    jdk) echo openjdk=25.0.2 ;;
    oldest-jdk) echo --no-deps openjdk=22.0.1 libzlib=1.3.1 ;;
    maven) echo --no-deps maven=3.9.11 ;;
    # An R535 driver refuses PTX from anything newer than CUDA 12.2, whose nvcc refuses a gcc newer than 12.
    cuda) echo cuda-version=12.2 cuda-nvcc-impl=12.2.140 cuda-cudart-dev=12.2.140 gxx_impl_linux-64=12.4.0 ;;
    cuda-headers)
      echo "cuda-version=$CUDA_HEADERS_VERSION" cuda-cudart-dev_linux-64 cuda-crt-dev_linux-64
      ;;
    mpich) echo mpich=4.3.2 ;;
    dlpack) echo --no-deps "dlpack=$DLPACK_HEADER_VERSION" ;;
    numpy) echo python=3.13 numpy=2.3 ;;
    nvml-headers) echo "cuda-version=$CUDA_HEADERS_VERSION" cuda-nvml-dev ;;
    nccl) echo "nccl=$NCCL_HEADERS_VERSION" ;;
    # The oldest that conda-forge has of the versions that nccl4j supports.
    nccl-old) echo nccl=2.22.3 ;;
    verbs-headers) echo --no-deps "rdma-core=$VERBS_HEADERS_VERSION" ;;
    *) die "no tool environment is named '$1'" ;;
  esac
}

# Prints the path of the environment $1, and makes it first if need be. $2 is another way to get its tools.
tool_env() {
  local name=$1 alternative=${2:-} pins prefix
  pins=$(tool_packages "$name") || return
  # The pins are part of the path, so changing one makes a new environment.
  prefix=$NCCL4J_CACHE/$name-$(cksum <<<"$pins" | cut -d' ' -f1)
  if [[ ! -e $prefix/.complete ]]; then
    mkdir -p "$NCCL4J_CACHE" || die "cannot write to $NCCL4J_CACHE; set XDG_CACHE_HOME to a writable directory"
    with_lock "$prefix.lock" create_env "$prefix" "$pins" "$alternative" >&2 || return
  fi
  echo "$prefix"
}

create_env() {
  local prefix=$1 pins=$2 alternative=$3 conda packages
  [[ -e $prefix/.complete ]] && return # made by another process while this one waited for the lock
  conda=$(type -P micromamba || type -P mamba || type -P conda || echo "${MAMBA_EXE:-${CONDA_EXE:-}}")
  [[ -x $conda ]] ||
    die "${alternative:+$alternative, or }put micromamba, mamba or conda on the PATH so that this can fetch $pins"
  note "fetching $pins into $prefix"
  read -ra packages <<<"$pins"
  rm -rf "$prefix"
  quietly "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" ||
    die "$conda could not install $pins"
  touch "$prefix/.complete"
}

# Prints a directory with bin/nvcc and bin/ptxas of the pinned CUDA toolchain. This nvcc uses the environment's
# own host compiler and headers, so its output does not depend on the machine's gcc.
cuda_home() {
  local prefix home
  prefix=$(tool_env cuda) || return
  home=$prefix/home
  if [[ ! -x $home/bin/nvcc ]]; then
    mkdir -p "$home/bin"
    ln -sfn "$prefix/targets/x86_64-linux/include" "$home/include"
    ln -sfn "$prefix/bin/ptxas" "$home/bin/ptxas"
    printf '#!/usr/bin/env bash\nexec %q -ccbin %q -I %q "$@"\n' \
      "$prefix/bin/nvcc" "$prefix/bin/x86_64-conda-linux-gnu-g++" "$home/include" >"$home/bin/nvcc.$$"
    chmod +x "$home/bin/nvcc.$$"
    mv "$home/bin/nvcc.$$" "$home/bin/nvcc"
  fi
  echo "$home"
}

# Prints the directory that holds the pinned cuda.h and cuda_runtime_api.h.
cuda_include_dir() {
  local prefix
  prefix=$(tool_env cuda-headers) || return
  echo "$prefix/targets/x86_64-linux/include"
}

# Prints a directory with include/nccl.h and lib/libnccl.so.2 of the pinned NCCL.
nccl_home() {
  tool_env nccl
}

# Prints the path of the pinned clang-format or shellcheck: the one on the PATH if it has the pinned version.
lint_tool() {
  local tool=$1 version prefix
  version=$(tool_packages lint | grep -oE "$tool=[0-9.]+" | cut -d= -f2)
  if type -P "$tool" >/dev/null && [[ $("$tool" --version) == *" $version"* ]]; then
    type -P "$tool"
  else
    prefix=$(tool_env lint "put $tool $version on the PATH") || return
    echo "$prefix/bin/$tool"
  fi
}
