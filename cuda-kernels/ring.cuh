// The Ring+Simple kernel. A block is one channel, and its warps have three jobs, so that neither the wait for a peer
// nor the fence after a step holds up the warps that move data:
//
//   planner   waits for step k + 1     (planner.cuh)
//   workers   move step k              (worker.cuh)
//   poster    announces step k - 1     (below)
#pragma once

#include "planner.cuh"
#include "worker.cuh"

namespace nccl4j {

__device__ inline void runPoster(const Move* moves) {
  for (uint32_t index = 0;; index++) {
    meetWhenDone();
    const Move& move = moves[index % kMovesInFlight];
    if (move.kind == MoveKind::kStop) return;
    if (!move.tail.address && !move.head.address) continue;
    releaseFence(move.scope);
    if (move.tail.address) storeCounter(move.tail.address, move.tail.value, move.scope);
    if (move.head.address) storeCounter(move.head.address, move.head.value, move.scope);
  }
}

// Lets a waiting host thread watch a word of memory. Asking the driver takes a lock that other ranks' launches need.
__device__ inline void announceEnd(const Nccl4jLaunch& launch) {
  if (!launch.endWord) return;
  if (gridDim.x > 1) {
    // Partner: the last block's fence below.
    releaseFence(NCCL4J_SCOPE_GPU);
    if (atomicInc(reinterpret_cast<uint32_t*>(launch.endedBlocks), gridDim.x - 1) < gridDim.x - 1) return;
  }
  // Partner: the acquiring read in EndWord.java.
  releaseFence(NCCL4J_SCOPE_SYSTEM);
  storeCounter(launch.endWord, launch.endTicket, NCCL4J_SCOPE_SYSTEM);
}

template <class Type, int Ranks>
__device__ inline void runRing(const Nccl4jLaunch& launch) {
  // The generic kernel holds every reduction of every type, and the driver's compile time grows with each unrolled
  // copy.
  constexpr int kUnroll = std::is_same_v<Type, AnyType> ? 4 : 8;
  __shared__ Move moves[kMovesInFlight];
  if (threadIdx.x >= NCCL4J_CONTROL_THREADS) {
    runWorker<Type, Ranks, kUnroll>(launch, moves);
  } else if (threadIdx.x == 0) {
    Planner<Ranks>(launch, moves).run();
  } else if (threadIdx.x == NCCL4J_CONTROL_THREADS / 2) {
    runPoster(moves);
    announceEnd(launch);
  }
}

}  // namespace nccl4j

// The bound of 640 threads holds a thread to 96 registers, so two blocks of the default 320 threads share an SM.
static_assert(NCCL4J_CONTROL_THREADS + NCCL4J_MAX_WORKER_THREADS <= 640, "the launch bound covers the largest block");
#define NCCL4J_RING_KERNEL(name, Type, Ranks)                                                              \
  extern "C" __global__ void __launch_bounds__(640, 1) name(const __grid_constant__ Nccl4jLaunch launch) { \
    nccl4j::runRing<nccl4j::Type, Ranks>(launch);                                                          \
  }
