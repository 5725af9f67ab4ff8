// The low-latency protocol, for operations so small that a fence and a counter at every hop would be most of their
// time. Every 8-byte word carries its own flag, so a worker takes its pack through all phases without meeting anyone.
//
// The whole operation is one step of the Simple FIFO. That step brings the header and the credit, and its slot has a
// twin for these words, which the receiver clears before it gives the credit back.
#pragma once

#include "fifo.cuh"
#include "reduce.cuh"
#include "schedule.cuh"

namespace nccl4j {

constexpr uint64_t kFilled = 1ull << 32;

// A pack takes two lines of two words. They lie `gap` apart, so that a warp's accesses to each are contiguous.
__device__ inline void sendPack(uint64_t line, uint32_t gap, Pack pack) {
  storeWords(line, kFilled | pack.x, kFilled | pack.y);
  storeWords(line + gap, kFilled | pack.z, kFilled | pack.w);
}

__device__ inline bool receivePack(uint64_t line, uint32_t gap, Pack& pack, Patience patience) {
  uint64_t x, y, z, w;
  while (true) {
    loadWords(line, x, y);
    loadWords(line + gap, z, w);
    if (x & y & z & w & kFilled) break;
    if (patience.hasRunOut()) return false;
  }
  pack = make_uint4(x, y, z, w);
  return true;
}

// Takes the pack at `at` in this channel's slice through every phase. Returns false if a wait was given up.
template <class Type, int Ranks>
__device__ inline bool relayPack(const Nccl4jLaunch& launch, const Move& move, uint32_t at, Fault& fault) {
  const Nccl4jWork& work = launch.work[move.work];
  const Schedule<Ranks> schedule{launch, work};
  const uint64_t offset = channelIn(work) * work.sliceBytes + at;
  const uint32_t gap = work.sliceBytes;

  // Where the previous rank is ahead, each phase would otherwise wait for its own input to come from memory.
  for (uint32_t phase = work.firstPhase + 1; phase <= schedule.owningPhase(); phase++) {
    const Piece piece = schedule.piece(phase, offset, sizeof(Pack));
    if (piece.bytes) prefetch(piece.input);
  }

  uint64_t in = move.recv + at, out = move.send + at;
#pragma unroll 1
  for (uint32_t phase = work.firstPhase; phase <= work.lastPhase; phase++) {
    const Piece piece = schedule.piece(phase, offset, sizeof(Pack));
    const bool receives = phase > work.firstPhase;
    Pack ours[1] = {piece.input && piece.bytes ? loadRagged(piece.input, piece.bytes) : Pack{}};
    Pack theirs[1] = {};
    if (receives && !receivePack(in, gap, theirs[0], Patience(launch.control, fault, NCCL4J_FAULT_NO_DATA)))
      return false;
    if (piece.input) {
      reduce<Type>(move, ours, theirs, receives);
      if (piece.divisor) divide<Type>(move, piece.divisor, ours[0]);
    } else {
      ours[0] = theirs[0];
    }
    if (phase < work.lastPhase) {
      sendPack(out, gap, ours[0]);
      out += 2 * gap;
    }
    if (receives) {
      storeSlot(in, Pack{});
      storeSlot(in + gap, Pack{});
      in += 2 * gap;
    }
    if (piece.output && piece.bytes) storeRagged(piece.output, piece.bytes, ours[0]);
  }
  return true;
}

// Even a pack without data goes round: no rank passes one on before it has checked its predecessor's header.
template <class Type, int Ranks>
__device__ inline void moveLines(const Nccl4jLaunch& launch, const Move& move, uint32_t first, uint32_t stride) {
#pragma unroll 1
  for (uint32_t at = first; at < move.bytes; at += stride) {
    Fault fault;
    if (!relayPack<Type, Ranks>(launch, move, at, fault)) {
      const Nccl4jWork& work = launch.work[move.work];
      fault.peer = FifoEnd::seize(work.recv);
      return report(launch.control, work.header, fault);
    }
  }
}

}  // namespace nccl4j
