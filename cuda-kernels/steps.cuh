// What both planners do to make a step: take its slots, deal with the header, and hand a Move to the workers.
#pragma once

#include "fifo.cuh"

namespace nccl4j {

class Steps {
 public:
  __device__ explicit Steps(Move* moves) : moves_(moves) {}

  __device__ Move& next() {
    Move& move = moves_[index_ % kMovesInFlight];
    move = {};
    return move;
  }

  __device__ void handOver() {
    index_++;
    meetWhenReady();
  }

  __device__ void stop() {
    next().kind = MoveKind::kStop;
    meetWhenReady();
  }

 private:
  Move* const moves_;
  uint32_t index_ = 0;
};

// The end has credit. `first` marks an operation's first step on it.
__device__ inline void takeFreeSlot(FifoEnd& end, const Nccl4jHeader& header, bool first, Move& move) {
  if (first) end.info().header = header;
  end.info().bytes = move.bytes;
  move.send = end.slot();
  move.tail = end.fill();
}

// The end has data. Returns false if the peer is in another operation.
__device__ inline bool takeFilledSlot(FifoEnd& end, const Nccl4jHeader& header, bool first, Move& move, Fault& fault) {
  if (first) {
    const Nccl4jHeader theirs = end.info().header;
    if ((theirs.call ^ header.call) | (theirs.count ^ header.count) | (theirs.signature ^ header.signature)) {
      fault = {NCCL4J_FAULT_MISMATCH, end.peer(), theirs};
      return false;
    }
  }
  move.recv = end.slot();
  move.head = end.consume();
  return true;
}

// A block's two ends of the ring, for one operation at a time.
struct RingEnds {
  FifoEnd send, recv;
  bool headerSent = false, headerChecked = false;

  __device__ bool claim(const Nccl4jControl& control, uint64_t sendTable, uint64_t recvTable, Fault& fault) {
    const bool gaveUp = hasGivenUp(control);
    headerSent = headerChecked = false;
    send.claim(sendTable);
    recv.claim(recvTable);
    if (gaveUp) return false;
    if (send.claimed() && recv.claimed()) return true;
    fault.kind = NCCL4J_FAULT_OVERLAP;
    return false;
  }

  __device__ void giveBack() {
    send.giveBack();
    recv.giveBack();
  }

  __device__ uint32_t scope() const { return max(send.scope(), recv.scope()); }

  __device__ bool prepareSend(const Nccl4jControl& control, const Nccl4jHeader& header, Move& move, Fault& fault) {
    if (!send.awaitCredit(control, fault)) return false;
    takeFreeSlot(send, header, !headerSent, move);
    headerSent = true;
    return true;
  }

  // No rank passes data on before it has checked its predecessor, so a rank that finishes knows that all agree.
  __device__ bool prepareRecv(const Nccl4jControl& control, const Nccl4jHeader& header, Move& move, Fault& fault) {
    if (!recv.awaitData(control, fault) || !takeFilledSlot(recv, header, !headerChecked, move, fault)) return false;
    headerChecked = true;
    return true;
  }
};

}  // namespace nccl4j
