// Sixteen bytes in registers, and the ways to load and store them.
#pragma once

#include "abi.h"

namespace nccl4j {

using Pack = uint4;
static_assert(sizeof(Pack) == NCCL4J_PACK_BYTES, "a pack is one 128-bit access");

// User data is touched once, so it is marked first to leave the cache and the FIFOs stay in.
__device__ inline Pack loadUser(uint64_t address) { return __ldcs(reinterpret_cast<const Pack*>(address)); }
__device__ inline void storeUser(uint64_t address, Pack pack) { __stcs(reinterpret_cast<Pack*>(address), pack); }

// Slots are written by one SM and read by another, so L1 is of no use.
__device__ inline Pack loadSlot(uint64_t address) { return __ldcg(reinterpret_cast<const Pack*>(address)); }
__device__ inline void storeSlot(uint64_t address, Pack pack) { __stcg(reinterpret_cast<Pack*>(address), pack); }

__device__ inline void prefetch(uint64_t address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

template <class Part>
union Parts {
  static constexpr uint32_t kCount = sizeof(Pack) / sizeof(Part);
  Pack pack;
  Part part[kCount];
};

template <class Part>
__device__ inline Pack loadParts(uint64_t address, uint32_t bytes) {
  Parts<Part> all{};
#pragma unroll
  for (uint32_t i = 0; i < all.kCount; i++) {
    if (i * sizeof(Part) < bytes) all.part[i] = __ldca(reinterpret_cast<const Part*>(address) + i);
  }
  return all.pack;
}

template <class Part>
__device__ inline void storeParts(uint64_t address, uint32_t bytes, Pack pack) {
  Parts<Part> all{pack};
#pragma unroll
  for (uint32_t i = 0; i < all.kCount; i++) {
    if (i * sizeof(Part) < bytes) __stwb(reinterpret_cast<Part*>(address) + i, all.part[i]);
  }
}

// Up to one pack at any address, in the widest parts that it allows. No byte outside the range is touched.
__device__ inline Pack loadRagged(uint64_t address, uint32_t bytes) {
  uint32_t alignment = static_cast<uint32_t>(address) | bytes;
  if (alignment % sizeof(Pack) == 0) return loadUser(address);
  if (alignment % 4 == 0) return loadParts<uint32_t>(address, bytes);
  if (alignment % 2 == 0) return loadParts<uint16_t>(address, bytes);
  return loadParts<uint8_t>(address, bytes);
}

__device__ inline void storeRagged(uint64_t address, uint32_t bytes, Pack pack) {
  uint32_t alignment = static_cast<uint32_t>(address) | bytes;
  if (alignment % sizeof(Pack) == 0) return storeUser(address, pack);
  if (alignment % 4 == 0) return storeParts<uint32_t>(address, bytes, pack);
  if (alignment % 2 == 0) return storeParts<uint16_t>(address, bytes, pack);
  storeParts<uint8_t>(address, bytes, pack);
}

}  // namespace nccl4j
