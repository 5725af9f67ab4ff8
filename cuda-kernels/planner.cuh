// The planner: one thread that walks the ring schedule, waits for data and credit, and describes each step as a Move.
// It runs one step ahead of the workers, so its waits overlap their loads. RingSchedule.java is its twin on the host.
#pragma once

#include "fifo.cuh"

namespace nccl4j {

// Ranks is the ring's size, or 0 to read it from the launch.
template <int Ranks>
class Planner {
 public:
  __device__ Planner(const Nccl4jLaunch& launch, Move* moves) : launch_(launch), moves_(moves) {}

  __device__ void run() {
#pragma unroll 1
    for (uint32_t i = 0; i < launch_.workCount; i++) {
      const Nccl4jWork& work = launch_.work[i];
      if (blockIdx.x < work.channels && !runWork(work)) {
        report(launch_, work.header, fault_);
        break;
      }
    }
    moves_[index_ % kMovesInFlight].stop = 1;
    meetWhenReady();
  }

 private:
  __device__ uint32_t ranks() const { return Ranks ? Ranks : launch_.ranks; }

  // The channels take a segment's chunks in turn. An empty operation still runs one, to carry its header round.
  __device__ bool runWork(const Nccl4jWork& work) {
    if (ranks() > 1) {
      send_.claim(work.send);
      recv_.claim(work.recv);
      if (!send_.claimed() || !recv_.claimed()) {
        fault_.kind = NCCL4J_FAULT_OVERLAP;
        return false;
      }
    }
    headerSent_ = headerChecked_ = false;
    const uint64_t chunkBytes = work.sliceBytes * work.slicesPerChunk;
    const uint64_t end = work.segmentBytes ? work.segmentBytes : 1;
#pragma unroll 1
    for (uint64_t chunk = blockIdx.x * chunkBytes; chunk < end; chunk += work.channels * chunkBytes) {
      const uint64_t chunkEnd = min(chunk + chunkBytes, end);
#pragma unroll 1
      for (uint32_t phase = work.firstPhase; phase <= work.lastPhase; phase++) {
        // A segment starts one place after its owner, so it is complete when it gets there.
        const uint32_t place = (launch_.position + 2 * ranks() - 1 - phase) % ranks();
        const uint32_t segment = __ldg(reinterpret_cast<const uint32_t*>(launch_.ring) + place);
#pragma unroll 1
        for (uint64_t offset = chunk; offset < chunkEnd; offset += work.sliceBytes) {
          if (!step(work, phase, segment, offset)) return false;
        }
      }
    }
    if (ranks() > 1) {
      send_.giveBack();
      recv_.giveBack();
    }
    return true;
  }

  __device__ bool step(const Nccl4jWork& work, uint32_t phase, uint32_t segment, uint64_t offset) {
    const uint32_t owning = ranks() - 1;
    const uint64_t start = segment * work.segmentBytes;
    const uint64_t end = min(start + work.segmentBytes, work.totalBytes);
    const uint64_t left = end > start + offset ? end - start - offset : 0;

    Move& move = moves_[index_ % kMovesInFlight];
    move = {};
    move.bytes = min(left, static_cast<uint64_t>(work.sliceBytes));
    move.type = work.type;
    move.op = work.op;
    move.scale = work.scale;
    move.scope = max(send_.scope(), recv_.scope());
    if (phase <= owning) move.input = work.input + segment * work.inputStride + offset;
    if (phase >= owning) move.output = work.output + segment * work.outputStride + offset;
    if (phase == owning && work.op == NCCL4J_AVG && work.type < NCCL4J_FLOAT16) move.divisor = ranks();
    if (phase == work.firstPhase && move.output == move.input) move.output = 0;  // in place, and already there
    if (phase < work.lastPhase && !prepareSend(work.header, move)) return false;
    if (phase > work.firstPhase && !prepareRecv(work.header, move)) return false;

    index_++;
    meetWhenReady();
    return true;
  }

  __device__ bool prepareSend(const Nccl4jHeader& header, Move& move) {
    if (!send_.awaitCredit(launch_, fault_)) return false;
    if (!headerSent_) send_.info().header = header;
    headerSent_ = true;
    send_.info().bytes = move.bytes;
    move.send = send_.slot();
    move.tail = send_.fill();
    return true;
  }

  // No rank passes data on before it has checked its predecessor, so a rank that finishes knows that all agree.
  __device__ bool prepareRecv(const Nccl4jHeader& header, Move& move) {
    if (!recv_.awaitData(launch_, fault_)) return false;
    if (!headerChecked_) {
      const Nccl4jHeader theirs = recv_.info().header;
      if ((theirs.call ^ header.call) | (theirs.count ^ header.count) | (theirs.signature ^ header.signature)) {
        fault_ = {NCCL4J_FAULT_MISMATCH, recv_.peer(), theirs};
        return false;
      }
      headerChecked_ = true;
    }
    move.recv = recv_.slot();
    move.head = recv_.consume();
    return true;
  }

  const Nccl4jLaunch& launch_;
  Move* const moves_;
  uint32_t index_ = 0;
  FifoEnd send_, recv_;
  bool headerSent_ = false, headerChecked_ = false;
  Fault fault_;
};

}  // namespace nccl4j
