// All memory ordering of the Simple protocol: between the ends of a connection, and between the warps of a block.
#pragma once

#include "abi.h"

namespace nccl4j {

// Partner: the other end's releaseFence and storeCounter.
__device__ inline uint64_t acquireCounter(uint64_t address, uint32_t scope) {
  uint64_t value;
  if (scope == NCCL4J_SCOPE_GPU) {
    asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  } else {
    asm volatile("ld.acquire.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  }
  return value;
}

// Partner: the other end's acquireCounter. Fences are cumulative, so this one also covers what the other warps of the
// block did before the last barrier, and it serves both the tail and the head.
__device__ inline void releaseFence(uint32_t scope) {
  if (scope == NCCL4J_SCOPE_GPU) {
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
  } else {
    asm volatile("fence.acq_rel.sys;" ::: "memory");
  }
}

__device__ inline void storeCounter(uint64_t address, uint64_t value, uint32_t scope) {
  if (scope == NCCL4J_SCOPE_GPU) {
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(address), "l"(value) : "memory");
  } else {
    asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(address), "l"(value) : "memory");
  }
}

// Each 8-byte word is read or written whole, and one that carries its own flag needs no other ordering.
__device__ inline void loadWords(uint64_t address, uint64_t& first, uint64_t& second) {
  asm volatile("ld.relaxed.sys.global.v2.u64 {%0, %1}, [%2];" : "=l"(first), "=l"(second) : "l"(address) : "memory");
}

__device__ inline void storeWords(uint64_t address, uint64_t first, uint64_t second) {
  asm volatile("st.relaxed.sys.global.v2.u64 [%0], {%1, %2};" ::"l"(address), "l"(first), "l"(second) : "memory");
}

// Each barrier joins the workers with one of the two control warps. A warp counts in full when its live threads arrive.
__device__ inline uint32_t barrierThreads() { return blockDim.x - NCCL4J_CONTROL_THREADS / 2; }

// The planner has described a move, and its slots may be touched.
__device__ inline void meetWhenReady() { asm volatile("barrier.sync 1, %0;" ::"r"(barrierThreads()) : "memory"); }

// The workers have made the move, and the poster may announce it.
__device__ inline void meetWhenDone() { asm volatile("barrier.sync 2, %0;" ::"r"(barrierThreads()) : "memory"); }

}  // namespace nccl4j
