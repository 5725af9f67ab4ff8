// The exchange kernel, which moves messages between any ranks. Its planner never waits for one route while another
// could move, so no order of sends and receives can deadlock it. HostExchange.java is its twin on the host.
#pragma once

#include "block.cuh"
#include "steps.cuh"

namespace nccl4j {

class ExchangePlanner {
 public:
  __device__ ExchangePlanner(const Nccl4jExchange& exchange, Move* moves)
      : exchange_(exchange),
        list_(exchange.table ? reinterpret_cast<const Nccl4jTransfer*>(exchange.table) : exchange.transfers),
        steps_(moves) {}

  // Holding the block's ends of the ring keeps other kernels of the rank out, as it does for a collective.
  __device__ void run() {
    header_ = exchange_.header.call || !exchange_.count ? &exchange_.header : &list_->header;
    RingEnds ring;
    if (ring.claim(exchange_.control, exchange_.send, exchange_.recv, fault_) && compareCalls(ring) && runRoutes()) {
      ring.giveBack();
    } else {
      report(exchange_.control, *header_, fault_);
    }
    steps_.stop();
  }

 private:
  // A neighbour that is in another collective waits on the ring, and would never see a header on a route.
  __device__ bool compareCalls(RingEnds& ring) {
    if (blockIdx.x > 0 || !exchange_.header.call) return true;
    if (!ring.prepareSend(exchange_.control, exchange_.header, nextMove(ring.scope()), fault_)) return false;
    steps_.handOver();
    if (!ring.prepareRecv(exchange_.control, exchange_.header, nextMove(ring.scope()), fault_)) return false;
    steps_.handOver();
    return true;
  }

  __device__ bool runRoutes() {
    uint32_t open = 0;
    eachRoute([&](uint32_t first, uint32_t channel) {
      if (!list_[first].connections) return copy(list_[first], channel);
      connection(first, channel).transfer = first;
      connection(first, channel).moved = 0;
      open++;
    });
    while (open) {
      Patience patience(exchange_.control, fault_, NCCL4J_FAULT_NO_DATA);
      for (stepped_ = false; open && !stepped_;) {
        open = 0;
        passes_++;
        eachRoute([&](uint32_t first, uint32_t channel) {
          if (list_[first].connections && !fault_.kind) open += advance(first, channel);
        });
        if (fault_.kind) return false;
        if (open && !stepped_ && patience.hasRunOut()) {
          if (fault_.kind) fault_.kind = stalled_;
          return false;
        }
      }
    }
    return true;
  }

  // Calls `body` with the first transfer of each route in which this block has a channel, and with that channel.
  template <class Body>
  __device__ void eachRoute(Body body) {
#pragma unroll 1
    for (uint32_t first = 0; first < exchange_.count; first += list_[first].routeLength) {
      const uint32_t channel = (blockIdx.x + gridDim.x - list_[first].firstBlock) % gridDim.x;
      if (channel < list_[first].channels) body(first, channel);
    }
  }

  __device__ Nccl4jConnection& connection(uint32_t first, uint32_t channel) const {
    return reinterpret_cast<Nccl4jConnection*>(list_[first].connections)[channel];
  }

  __device__ void copy(const Nccl4jTransfer& transfer, uint32_t channel) {
    constexpr uint64_t kMostBytes = 1 << 30;
    const uint64_t end = min((channel + 1) * transfer.stripeBytes, transfer.bytes);
#pragma unroll 1
    for (uint64_t at = channel * transfer.stripeBytes; at < end; at += kMostBytes) {
      Move& move = nextMove(NCCL4J_SCOPE_GPU);
      move.input = transfer.input + at;
      move.output = transfer.output + at;
      move.bytes = min(end - at, kMostBytes);
      steps_.handOver();
    }
  }

  // Takes the steps that one channel of a route is ready for, and returns whether any are left.
  __device__ bool advance(uint32_t first, uint32_t channel) {
    Nccl4jConnection& home = connection(first, channel);
    const uint32_t last = first + list_[first].routeLength;
    const bool sends = list_[first].sends;
    uint32_t index = home.transfer;
    uint64_t moved = home.moved;
    if (index == last) return false;

    FifoEnd end;
    end.open(&home);
#pragma unroll 1
    while (index < last) {
      const Nccl4jTransfer& transfer = list_[index];
      const uint64_t start = channel * transfer.stripeBytes;
      if (channel > 0 && start >= transfer.bytes) {
        index++;
        continue;
      }
      header_ = &transfer.header;
      const auto isReady = [&] { return sends ? end.hasCredit() : end.hasData(); };
      if (!isReady()) {
        stalled_ = sends ? NCCL4J_FAULT_NO_CREDIT : NCCL4J_FAULT_NO_DATA;
        fault_.peer = end.peer();
        // In this order: a peer that sends and then closes has still sent.
        if (passes_ % kPassesPerCloseCheck == 0 && hasClosed(end.peer()) && !isReady()) fault_.kind = stalled_;
        break;
      }
      const uint64_t left = min(transfer.stripeBytes, transfer.bytes - start) - moved;
      Move& move = nextMove(end.scope());
      move.bytes = min(left, static_cast<uint64_t>(end.slotBytes()));
      if (sends) {
        move.input = transfer.input + start + moved;
        takeFreeSlot(end, transfer.header, moved == 0, move);
      } else {
        move.output = transfer.output + start + moved;
        if (!takeFilledSlot(end, transfer.header, moved == 0, move, fault_)) break;
      }
      moved = left > move.bytes ? moved + move.bytes : 0;
      index += moved == 0;
      stepped_ = true;
      steps_.handOver();
    }
    home.transfer = index;
    home.moved = moved;
    end.giveBack();
    return index < last;
  }

  // Partner: KernelStatus.peerClosed().
  __device__ bool hasClosed(int32_t peer) const {
    const uint64_t flags = exchange_.control.status + sizeof(Nccl4jStatus);
    return acquireCounter(flags + peer * sizeof(uint64_t), NCCL4J_SCOPE_SYSTEM);
  }

  __device__ Move& nextMove(uint32_t scope) {
    Move& move = steps_.next();
    move.scope = scope;
    return move;
  }

  // The flags are across the bus, and cost several passes' time to read.
  static constexpr uint32_t kPassesPerCloseCheck = 1024;

  const Nccl4jExchange& exchange_;
  const Nccl4jTransfer* const list_;
  Steps steps_;
  Fault fault_;
  const Nccl4jHeader* header_ = nullptr;  // of what was looked at last
  uint32_t stalled_ = NCCL4J_FAULT_NO_DATA;
  uint32_t passes_ = 0;
  bool stepped_ = false;
};

__device__ inline void runExchange(const Nccl4jExchange& exchange) {
  if (exchange.storeOnly) {
    auto* table = reinterpret_cast<Nccl4jTransfer*>(exchange.table);
    for (uint32_t i = threadIdx.x; i < exchange.count; i += blockDim.x) table[i] = exchange.transfers[i];
    return;
  }
  runBlock<Untyped, 8>(
      exchange.control, [&](Move* moves) { ExchangePlanner(exchange, moves).run(); },
      [](const Move&, uint32_t, uint32_t) {});
}

}  // namespace nccl4j

#define NCCL4J_EXCHANGE_KERNEL(name) \
  NCCL4J_KERNEL name(const __grid_constant__ Nccl4jExchange exchange) { nccl4j::runExchange(exchange); }
