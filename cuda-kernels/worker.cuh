// The workers: every warp but two. They move data, and know nothing of counters.
#pragma once

#include "ordering.cuh"
#include "reduce.cuh"

namespace nccl4j {

// Calls `body` with the index and the byte offset of each of a thread's packs that lies before `end`.
template <int Unroll, class Body>
__device__ inline void eachOffset(uint32_t first, uint32_t stride, uint32_t end, Body body) {
#pragma unroll
  for (int u = 0; u < Unroll; u++) {
    if (first + u * stride < end) body(u, first + u * stride);
  }
}

// Whole packs at aligned addresses. All of a round's loads are issued before the first is used.
template <class Type, int Unroll>
__device__ inline void moveAligned(const Move& move, uint32_t first, uint32_t stride, uint32_t end) {
  for (uint32_t round = first; round < end; round += Unroll * stride) {
    auto each = [&](auto body) { eachOffset<Unroll>(round, stride, end, body); };
    Pack ours[Unroll] = {};
    if (uint64_t input = move.input) {
      Pack theirs[Unroll] = {};
      each([&](int u, uint32_t at) { ours[u] = loadUser(input + at); });
      if (uint64_t recv = move.recv) each([&](int u, uint32_t at) { theirs[u] = loadSlot(recv + at); });
      reduce<Type>(move, ours, theirs, move.recv);
    } else {
      uint64_t recv = move.recv;
      each([&](int u, uint32_t at) { ours[u] = loadSlot(recv + at); });
    }
    if (uint64_t send = move.send) each([&](int u, uint32_t at) { storeSlot(send + at, ours[u]); });
    if (uint64_t output = move.output) each([&](int u, uint32_t at) { storeUser(output + at, ours[u]); });
  }
}

// The rest, a pack at a time: misaligned user buffers, a last partial pack, and integer division. Slots are aligned and
// a whole number of packs long, so they still take 128-bit accesses.
template <class Type>
__device__ inline void moveRagged(const Move& move, uint32_t first, uint32_t stride) {
#pragma unroll 1
  for (uint32_t at = first; at < move.bytes; at += stride) {
    uint32_t bytes = min(move.bytes - at, static_cast<uint32_t>(sizeof(Pack)));
    Pack theirs[1] = {move.recv ? loadSlot(move.recv + at) : Pack{}};
    Pack ours[1] = {theirs[0]};
    if (move.input) {
      ours[0] = loadRagged(move.input + at, bytes);
      reduce<Type>(move, ours, theirs, move.recv);
      if (move.divisor) divide<Type>(move, move.divisor, ours[0]);
    }
    if (move.send) storeSlot(move.send + at, ours[0]);
    if (move.output) storeRagged(move.output + at, bytes, ours[0]);
  }
}

// `moveLines` makes a low-latency move, given the thread's first offset and its stride.
template <class Type, int Unroll, class Lines>
__device__ inline void runWorker(const Move* moves, Lines moveLines) {
  const uint32_t first = (threadIdx.x - NCCL4J_CONTROL_THREADS) * sizeof(Pack);
  const uint32_t stride = (blockDim.x - NCCL4J_CONTROL_THREADS) * sizeof(Pack);
  for (uint32_t index = 0;; index++) {
    meetWhenReady();
    const Move& move = moves[index % kMovesInFlight];
    if (move.kind == MoveKind::kStop) return meetWhenDone();
    if (move.kind == MoveKind::kLines) {
      moveLines(move, first, stride);
    } else {
      bool aligned = (move.input | move.output) % sizeof(Pack) == 0 && !move.divisor;
      uint32_t alignedBytes = aligned ? move.bytes / sizeof(Pack) * sizeof(Pack) : 0;
      moveAligned<Type, Unroll>(move, first, stride, alignedBytes);
      moveRagged<Type>(move, alignedBytes + first, stride);
    }
    meetWhenDone();
  }
}

}  // namespace nccl4j
