# shellcheck shell=bash
# The headers and the jextract that the committed stubs come from. Sourced by scripts/lib/tools.sh.
# shellcheck disable=SC2034

NCCL_HEADERS_VERSION=2.32.3

# 12.4 adds cuFuncLoad and cuFuncGetParamInfo, and renames nothing to a variant that an R535 driver lacks.
CUDA_HEADERS_VERSION=12.4

# rdma-core. The stubs work with any libibverbs from release 32 on, and with dma-buf from 34.
VERBS_HEADERS_VERSION=65.0

DLPACK_HEADER_VERSION=1.3
