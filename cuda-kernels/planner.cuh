// The planner: one thread that walks the ring schedule, waits for data and credit, and describes each step as a Move.
// It runs one step ahead of the workers, so its waits overlap their loads.
#pragma once

#include "schedule.cuh"
#include "steps.cuh"

namespace nccl4j {

template <int Ranks>
class Planner {
 public:
  __device__ Planner(const Nccl4jLaunch& launch, Move* moves) : launch_(launch), steps_(moves) {}

  __device__ void run() {
#pragma unroll 1
    for (uint32_t i = 0; i < launch_.workCount; i++) {
      const Nccl4jWork& work = launch_.work[i];
      if (channelIn(work) < work.channels && !(claim(work) && (work.lowLatency ? runLines(i) : runSlices(work)))) {
        report(launch_.control, work.header, fault_);
        break;
      }
    }
    steps_.stop();
  }

 private:
  __device__ bool alone() const { return Ranks == 0 && launch_.ranks == 1; }

  __device__ bool claim(const Nccl4jWork& work) {
    return alone() || ends_.claim(launch_.control, work.send, work.recv, fault_);
  }

  __device__ void giveBack() {
    if (!alone()) ends_.giveBack();
  }

  // The channels take a segment's chunks in turn.
  __device__ bool runSlices(const Nccl4jWork& work) {
    const Schedule<Ranks> schedule{launch_, work};
    const uint64_t chunkBytes = work.sliceBytes * work.slicesPerChunk;
    uint32_t from = work.firstPhase, to = work.lastPhase;
#pragma unroll 1
    for (uint64_t chunk = channelIn(work) * chunkBytes; chunk < schedule.span(); chunk += work.channels * chunkBytes) {
      const uint64_t chunkEnd = min(chunk + chunkBytes, schedule.span());
#pragma unroll 1
      for (uint32_t phase = from; phase <= to; phase++) {
#pragma unroll 1
        for (uint64_t offset = chunk; offset < chunkEnd; offset += work.sliceBytes) {
          const Piece piece = schedule.piece(phase, offset, work.sliceBytes);
          Move& move = nextMove(work);
          move.input = piece.input;
          move.output = piece.output;
          move.bytes = piece.bytes;
          move.divisor = piece.divisor;
          if (phase < work.lastPhase && !ends_.prepareSend(launch_.control, work.header, move, fault_)) return false;
          if (phase > work.firstPhase && !ends_.prepareRecv(launch_.control, work.header, move, fault_)) return false;
          steps_.handOver();
        }
      }
      // The first chunk has taken the header round. Empty segments need not go again.
      if (work.onlyPhase >= 0) from = to = work.onlyPhase;
    }
    giveBack();
    return true;
  }

  // An empty move sends the header. Once the previous rank's has been checked, a second move is all the rest.
  __device__ bool runLines(uint32_t index) {
    const Nccl4jWork& work = launch_.work[index];
    Move& header = nextMove(work);
    if (!ends_.prepareSend(launch_.control, work.header, header, fault_)) return false;
    steps_.handOver();

    Move& move = nextMove(work);
    const uint64_t left = Schedule<Ranks>{launch_, work}.span() - channelIn(work) * work.sliceBytes;
    if (!ends_.prepareRecv(launch_.control, work.header, move, fault_)) return false;
    move.kind = MoveKind::kLines;
    move.work = index;
    move.bytes = min(left, static_cast<uint64_t>(work.sliceBytes));
    move.send = header.send + ends_.send.twinDistance();
    move.recv += ends_.recv.twinDistance();
    giveBack();
    steps_.handOver();
    return true;
  }

  __device__ Move& nextMove(const Nccl4jWork& work) {
    Move& move = steps_.next();
    move.type = work.type;
    move.op = work.op;
    move.scale = work.scale;
    move.scope = ends_.scope();
    return move;
  }

  const Nccl4jLaunch& launch_;
  Steps steps_;
  RingEnds ends_;
  Fault fault_;
};

}  // namespace nccl4j
