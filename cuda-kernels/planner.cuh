// The planner: one thread that walks the ring schedule, waits for data and credit, and describes each step as a Move.
// It runs one step ahead of the workers, so its waits overlap their loads.
#pragma once

#include "fifo.cuh"
#include "schedule.cuh"

namespace nccl4j {

template <int Ranks>
class Planner {
 public:
  __device__ Planner(const Nccl4jLaunch& launch, Move* moves) : launch_(launch), moves_(moves) {}

  __device__ void run() {
#pragma unroll 1
    for (uint32_t i = 0; i < launch_.workCount; i++) {
      const Nccl4jWork& work = launch_.work[i];
      if (blockIdx.x < work.channels && !(claim(work) && (work.lowLatency ? runLines(i) : runSlices(work)))) {
        report(launch_, work.header, fault_);
        break;
      }
    }
    moves_[index_ % kMovesInFlight].kind = MoveKind::kStop;
    meetWhenReady();
  }

 private:
  __device__ bool alone() const { return Ranks == 0 && launch_.ranks == 1; }

  __device__ bool claim(const Nccl4jWork& work) {
    headerSent_ = headerChecked_ = false;
    if (alone()) return true;
    send_.claim(work.send);
    recv_.claim(work.recv);
    if (send_.claimed() && recv_.claimed()) return true;
    fault_.kind = NCCL4J_FAULT_OVERLAP;
    return false;
  }

  __device__ void giveBack() {
    if (alone()) return;
    send_.giveBack();
    recv_.giveBack();
  }

  // The channels take a segment's chunks in turn.
  __device__ bool runSlices(const Nccl4jWork& work) {
    const Schedule<Ranks> schedule{launch_, work};
    const uint64_t chunkBytes = work.sliceBytes * work.slicesPerChunk;
#pragma unroll 1
    for (uint64_t chunk = blockIdx.x * chunkBytes; chunk < schedule.span(); chunk += work.channels * chunkBytes) {
      const uint64_t chunkEnd = min(chunk + chunkBytes, schedule.span());
#pragma unroll 1
      for (uint32_t phase = work.firstPhase; phase <= work.lastPhase; phase++) {
#pragma unroll 1
        for (uint64_t offset = chunk; offset < chunkEnd; offset += work.sliceBytes) {
          const Piece piece = schedule.piece(phase, offset, work.sliceBytes);
          Move& move = nextMove(work);
          move.input = piece.input;
          move.output = piece.output;
          move.bytes = piece.bytes;
          move.divisor = piece.divisor;
          if (phase < work.lastPhase && !prepareSend(work.header, move)) return false;
          if (phase > work.firstPhase && !prepareRecv(work.header, move)) return false;
          handOver();
        }
      }
    }
    giveBack();
    return true;
  }

  // An empty move sends the header. Once the previous rank's has been checked, a second move is all the rest.
  __device__ bool runLines(uint32_t index) {
    const Nccl4jWork& work = launch_.work[index];
    Move& header = nextMove(work);
    if (!prepareSend(work.header, header)) return false;
    handOver();

    Move& move = nextMove(work);
    const uint64_t left = Schedule<Ranks>{launch_, work}.span() - blockIdx.x * work.sliceBytes;
    if (!prepareRecv(work.header, move)) return false;
    move.kind = MoveKind::kLines;
    move.work = index;
    move.bytes = min(left, static_cast<uint64_t>(work.sliceBytes));
    move.send = header.send + send_.twinDistance();
    move.recv += recv_.twinDistance();
    giveBack();
    handOver();
    return true;
  }

  __device__ Move& nextMove(const Nccl4jWork& work) {
    Move& move = moves_[index_ % kMovesInFlight];
    move = {};
    move.type = work.type;
    move.op = work.op;
    move.scale = work.scale;
    move.scope = max(send_.scope(), recv_.scope());
    return move;
  }

  __device__ void handOver() {
    index_++;
    meetWhenReady();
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
