// Which bytes a rank works on in each phase of the ring. RingSchedule.java is its twin on the host.
#pragma once

#include "abi.h"

namespace nccl4j {

// Part of a segment. An address is 0 where the phase does not use that buffer.
struct Piece {
  uint64_t input;
  uint64_t output;
  uint32_t bytes;
  uint32_t divisor;  // non-zero in the phase that completes an integer average
};

// The block's place among the operation's channels. It is not below their number if the block has no part in it.
__device__ inline uint32_t channelIn(const Nccl4jWork& work) { return blockIdx.x - work.firstChannel; }

// Ranks is the ring's size, or 0 to read it from the launch.
template <int Ranks>
struct Schedule {
  const Nccl4jLaunch& launch;
  const Nccl4jWork& work;

  __device__ uint32_t ranks() const { return Ranks ? Ranks : launch.ranks; }

  // The phase in which a rank completes its own segment.
  __device__ uint32_t owningPhase() const { return ranks() - 1; }

  // An empty operation still has a first byte to schedule, so that its header goes round.
  __device__ uint64_t span() const { return work.segmentBytes ? work.segmentBytes : 1; }

  // Up to `most` bytes from `offset` in the phase's segment.
  __device__ Piece piece(uint32_t phase, uint64_t offset, uint32_t most) const {
    // A segment starts one place after its owner, so it is complete when it gets there.
    const uint32_t place = (launch.position + 2 * ranks() - 1 - phase) % ranks();
    const uint32_t segment = __ldg(reinterpret_cast<const uint32_t*>(launch.ring) + place);
    const uint64_t start = segment * work.segmentBytes;
    const uint64_t end = min(start + work.segmentBytes, work.totalBytes);

    Piece piece = {};
    const bool holdsData = work.onlyPhase < 0 || work.onlyPhase == phase;
    if (holdsData && end > start + offset) piece.bytes = min(end - start - offset, static_cast<uint64_t>(most));
    if (phase <= owningPhase()) piece.input = work.input + segment * work.inputStride + offset;
    if (phase >= owningPhase()) piece.output = work.output + segment * work.outputStride + offset;
    if (phase == owningPhase() && work.op == NCCL4J_AVG && work.type < NCCL4J_FLOAT16) piece.divisor = ranks();
    if (phase == work.firstPhase && piece.output == piece.input) piece.output = 0;  // in place, and already there
    return piece;
  }
};

}  // namespace nccl4j
