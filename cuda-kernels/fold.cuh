// The kernel behind the composed reductions and scans. It folds the ranks' pieces, which lie side by side in scratch
// memory, in rank order and in place. It never waits and has no shared memory, so it runs wherever a block fits.
#pragma once

#include "reduce.cuh"

namespace nccl4j {

// Both enums are mirrored by DeviceFolder.java. The reductions go on from Nccl4jOp.
enum FoldOp : uint32_t { kBitwiseAnd = 16, kBitwiseOr, kBitwiseXor, kLogicalAnd, kLogicalOr, kLogicalXor };

enum FoldShape : uint32_t {
  kTotal,      // the last piece gets the fold of all
  kInclusive,  // each gets the fold of itself and those before it
  kExclusive,  // each gets the fold of those before it, and the first gets the identity
};

constexpr int kFoldThreads = 128;

// Turns each integer that is not 0 into 1.
__device__ inline Pack truth(Pack pack, uint32_t type) {
  switch (type) {
    case NCCL4J_INT8:
    case NCCL4J_UINT8:
      return eachLane<uint32_t>(pack, pack, [](uint32_t a, uint32_t) { return __vsetne4(a, 0); });
    case NCCL4J_INT32:
    case NCCL4J_UINT32:
      return eachLane<uint32_t>(pack, pack, [](uint32_t a, uint32_t) { return a != 0 ? 1u : 0u; });
    default:
      return eachLane<uint64_t>(pack, pack, [](uint64_t a, uint64_t) { return a != 0 ? 1ull : 0ull; });
  }
}

__device__ inline Pack combine(Pack a, Pack b, uint32_t type, uint32_t op) {
  switch (op) {
    case kBitwiseAnd:
    case kLogicalAnd:
      return eachLane<uint32_t>(a, b, [](uint32_t x, uint32_t y) { return x & y; });
    case kBitwiseOr:
    case kLogicalOr:
      return eachLane<uint32_t>(a, b, [](uint32_t x, uint32_t y) { return x | y; });
    case kBitwiseXor:
    case kLogicalXor:
      return eachLane<uint32_t>(a, b, [](uint32_t x, uint32_t y) { return x ^ y; });
    default:
      Move move{};
      move.type = type;
      move.op = op;
      Pack ours[] = {a};
      const Pack theirs[] = {b};
      reduce<AnyType>(move, ours, theirs, true);
      return ours[0];
  }
}

// Each piece is a whole number of packs. `identity` is eight bytes of elements.
__device__ inline void fold(uint64_t first, uint64_t strideBytes, uint64_t identity, uint32_t pieces, uint32_t type,
                            uint32_t op, uint32_t shape) {
  const uint64_t gridBytes = uint64_t{gridDim.x} * kFoldThreads * sizeof(Pack);
  const uint64_t start = (uint64_t{blockIdx.x} * kFoldThreads + threadIdx.x) * sizeof(Pack);
  for (uint64_t at = start; at < strideBytes; at += gridBytes) {
    Pack before = make_uint4(identity, identity >> 32, identity, identity >> 32);
#pragma unroll 1
    for (uint32_t piece = 0; piece < pieces; piece++) {
      const uint64_t address = first + piece * strideBytes + at;
      Pack after = loadSlot(address);
      if (op >= kLogicalAnd) after = truth(after, type);
      if (piece > 0) after = combine(before, after, type, op);
      if (shape != kTotal || piece == pieces - 1) storeSlot(address, shape == kExclusive ? before : after);
      before = after;
    }
  }
}

}  // namespace nccl4j

#define NCCL4J_FOLD_KERNEL(name)                                                                                 \
  extern "C" __global__ void __launch_bounds__(nccl4j::kFoldThreads)                                             \
      name(uint64_t first, uint64_t strideBytes, uint64_t identity, uint32_t pieces, uint32_t type, uint32_t op, \
           uint32_t shape) {                                                                                     \
    nccl4j::fold(first, strideBytes, identity, pieces, type, op, shape);                                         \
  }
