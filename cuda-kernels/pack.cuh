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

template <class Piece>
union Pieces {
  static constexpr uint32_t kCount = sizeof(Pack) / sizeof(Piece);
  Pack pack;
  Piece piece[kCount];
};

template <class Piece>
__device__ inline Pack loadPieces(uint64_t address, uint32_t bytes) {
  Pieces<Piece> all{};
#pragma unroll
  for (uint32_t i = 0; i < all.kCount; i++) {
    if (i * sizeof(Piece) < bytes) all.piece[i] = __ldca(reinterpret_cast<const Piece*>(address) + i);
  }
  return all.pack;
}

template <class Piece>
__device__ inline void storePieces(uint64_t address, uint32_t bytes, Pack pack) {
  Pieces<Piece> all{pack};
#pragma unroll
  for (uint32_t i = 0; i < all.kCount; i++) {
    if (i * sizeof(Piece) < bytes) __stwb(reinterpret_cast<Piece*>(address) + i, all.piece[i]);
  }
}

// Up to one pack at any address, in the widest pieces that it allows. No byte outside the range is touched.
__device__ inline Pack loadRagged(uint64_t address, uint32_t bytes) {
  uint32_t alignment = static_cast<uint32_t>(address) | bytes;
  if (alignment % sizeof(Pack) == 0) return loadUser(address);
  if (alignment % 4 == 0) return loadPieces<uint32_t>(address, bytes);
  if (alignment % 2 == 0) return loadPieces<uint16_t>(address, bytes);
  return loadPieces<uint8_t>(address, bytes);
}

__device__ inline void storeRagged(uint64_t address, uint32_t bytes, Pack pack) {
  uint32_t alignment = static_cast<uint32_t>(address) | bytes;
  if (alignment % sizeof(Pack) == 0) return storeUser(address, pack);
  if (alignment % 4 == 0) return storePieces<uint32_t>(address, bytes, pack);
  if (alignment % 2 == 0) return storePieces<uint16_t>(address, bytes, pack);
  storePieces<uint8_t>(address, bytes, pack);
}

}  // namespace nccl4j
