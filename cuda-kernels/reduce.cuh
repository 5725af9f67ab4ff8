// Reductions on packs held in registers. The type and the reduction are chosen here, between the loads and the stores,
// so one copy of the loops serves them all. The branch is uniform and is taken once per Unroll packs.
#pragma once

#include "arithmetic.cuh"
#include "move.cuh"
#include "pack.cuh"

namespace nccl4j {

template <class Lane, class Function>
__device__ inline Pack eachLane(Pack a, Pack b, Function function) {
  constexpr int kLanes = sizeof(Pack) / sizeof(Lane);
  Lane x[kLanes], y[kLanes];
  memcpy(x, &a, sizeof(Pack));
  memcpy(y, &b, sizeof(Pack));
#pragma unroll
  for (int i = 0; i < kLanes; i++) x[i] = function(x[i], y[i]);
  memcpy(&a, x, sizeof(Pack));
  return a;
}

template <class Lane, int Unroll, class Function>
__device__ inline void eachPack(Pack (&ours)[Unroll], const Pack (&theirs)[Unroll], Function function) {
#pragma unroll
  for (int u = 0; u < Unroll; u++) ours[u] = eachLane<Lane>(ours[u], theirs[u], function);
}

// Turns this rank's input into its contribution, and folds in what arrived, if anything did. A floating-point average
// scales each contribution first, so that a narrow type does not overflow on the way.
template <class Type, int Unroll>
__device__ inline void reduce(const Move& move, Pack (&ours)[Unroll], const Pack (&theirs)[Unroll], bool arrived) {
  withType<Type>(move.type, [&](auto math) {
    using Math = decltype(math);
    using Lane = typename Math::Lane;
    if constexpr (Math::kFloating) {
      if (move.op == NCCL4J_AVG) {
        const Pack scale = make_uint4(move.scale, move.scale >> 32, move.scale, move.scale >> 32);
#pragma unroll
        for (Pack& pack : ours) {
          pack = eachLane<Lane>(pack, scale, [](Lane a, Lane b) { return Math::multiply(a, b); });
        }
      }
    }
    if (!arrived) return;
    switch (move.op) {
      case NCCL4J_PROD:
        return eachPack<Lane>(ours, theirs, [](Lane a, Lane b) { return Math::multiply(a, b); });
      case NCCL4J_MIN:
        return eachPack<Lane>(ours, theirs, [](Lane a, Lane b) { return Math::min(a, b); });
      case NCCL4J_MAX:
        return eachPack<Lane>(ours, theirs, [](Lane a, Lane b) { return Math::max(a, b); });
      default:
        return eachPack<Lane>(ours, theirs, [](Lane a, Lane b) { return Math::add(a, b); });
    }
  });
}

// An integer average divides the finished sum, rounding toward zero.
template <class Type>
__device__ inline void divide(const Move& move, uint32_t divisor, Pack& sum) {
  withType<Type>(move.type, [&](auto math) {
    using Math = decltype(math);
    using Lane = typename Math::Lane;
    if constexpr (!Math::kFloating) {
      sum = eachLane<Lane>(sum, sum, [&](Lane a, Lane) { return Math::divide(a, divisor); });
    }
  });
}

}  // namespace nccl4j
