# shellcheck shell=bash
# Lists the hand-written files that Maven does not see, relative to the project's root. Source this file.

kernel_sources() {
  find cuda-kernels benchmarks/src src/test/native -path cuda-kernels/ptx -prune -o -type f \
    \( -name '*.cc' -o -name '*.[ch]' -o -name '*.cuh' -o -name '*.cu' \) -print
}

shell_sources() {
  grep -rlE '^(#!.*\b(ba)?sh\b|# shellcheck shell=)' scripts .ci jextract-config
}
