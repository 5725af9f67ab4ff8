// The Ring+Simple kernel, which runs the collectives that go round the ring.
#pragma once

#include "block.cuh"
#include "lines.cuh"
#include "planner.cuh"

namespace nccl4j {

template <class Type, int Ranks>
__device__ inline void runRing(const Nccl4jLaunch& launch) {
  // The generic kernel holds every reduction of every type, and the driver's compile time grows with each unrolled
  // copy.
  constexpr int kUnroll = std::is_same_v<Type, AnyType> ? 4 : 8;
  runBlock<Type, kUnroll>(
      launch.control, [&](Move* moves) { Planner<Ranks>(launch, moves).run(); },
      [&](const Move& move, uint32_t first, uint32_t stride) { moveLines<Type, Ranks>(launch, move, first, stride); });
}

}  // namespace nccl4j

#define NCCL4J_RING_KERNEL(name, Type, Ranks) \
  NCCL4J_KERNEL name(const __grid_constant__ Nccl4jLaunch launch) { nccl4j::runRing<nccl4j::Type, Ranks>(launch); }
