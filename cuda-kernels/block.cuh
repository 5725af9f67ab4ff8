// A block is one channel, and its warps have three jobs, so that neither the wait for a peer nor the fence after a step
// holds up the warps that move data:
//
//   planner   waits for step k + 1     (planner.cuh, exchange.cuh)
//   workers   move step k              (worker.cuh)
//   poster    announces step k - 1     (below)
#pragma once

#include "fifo.cuh"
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
__device__ inline void announceEnd(const Nccl4jControl& control) {
  if (!control.endWord && !control.stamps) return;
  if (gridDim.x > 1) {
    // Partner: the last block's fence below.
    releaseFence(NCCL4J_SCOPE_GPU);
    if (atomicInc(reinterpret_cast<uint32_t*>(control.endedBlocks), gridDim.x - 1) < gridDim.x - 1) return;
  }
  // Partner: the acquiring reads in EndWord.java and of the stamps.
  releaseFence(NCCL4J_SCOPE_SYSTEM);
  if (control.endWord) storeCounter(control.endWord, control.endTicket, NCCL4J_SCOPE_SYSTEM);
  if (control.stamps) storeCounter(control.stamps + sizeof(uint64_t), nanoTime(), NCCL4J_SCOPE_SYSTEM);
}

template <class Type, int Unroll, class Plan, class Lines>
__device__ inline void runBlock(const Nccl4jControl& control, Plan plan, Lines moveLines) {
  __shared__ Move moves[kMovesInFlight];
  if (threadIdx.x >= NCCL4J_CONTROL_THREADS) {
    runWorker<Type, Unroll>(moves, moveLines);
  } else if (threadIdx.x == 0) {
    plan(moves);
  } else if (threadIdx.x == NCCL4J_CONTROL_THREADS / 2) {
    if (control.stamps && blockIdx.x == 0) storeCounter(control.stamps, nanoTime(), NCCL4J_SCOPE_SYSTEM);
    runPoster(moves);
    announceEnd(control);
  }
}

}  // namespace nccl4j

// The bound of 640 threads holds a thread to 96 registers, so two blocks of the default 320 threads share an SM.
static_assert(NCCL4J_CONTROL_THREADS + NCCL4J_MAX_WORKER_THREADS <= 640, "the launch bound covers the largest block");
#define NCCL4J_KERNEL extern "C" __global__ void __launch_bounds__(640, 1)
