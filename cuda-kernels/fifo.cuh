// One end of a Simple FIFO, as the planner's single thread drives it, and the waits that can give up.
#pragma once

#include "move.cuh"
#include "ordering.cuh"

namespace nccl4j {

__device__ inline uint64_t nanoTime() {
  uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// Why a block stops early. With NCCL4J_FAULT_NONE it was told to.
struct Fault {
  uint32_t kind = NCCL4J_FAULT_NONE;
  int32_t peer = -1;
  Nccl4jHeader theirs = {};
};

// The bits of the fault claim.
constexpr uint32_t kGaveUp = 1, kReported = 2;

// Once a block has given up, buffers may hold anything. So no later operation may send from them, on any channel.
__device__ inline bool hasGivenUp(const Nccl4jControl& control) {
  return __ldcg(reinterpret_cast<const uint32_t*>(control.faultClaim));
}

// Tells Java, and through the abort flag the rank's other blocks. The rank's first fault wins.
__device__ inline void report(const Nccl4jControl& control, const Nccl4jHeader& ours, const Fault& fault) {
  auto* status = reinterpret_cast<Nccl4jStatus*>(control.status);
  volatile uint64_t& unfinished = status->unfinished;
  // A graph's replay, which has no end word, carries the number of its capture. Later calls may have completed since.
  if (unfinished == 0 && control.endWord) unfinished = ours.call;
  const uint32_t bits = fault.kind == NCCL4J_FAULT_NONE ? kGaveUp : kGaveUp | kReported;
  const uint32_t earlier = atomicOr(reinterpret_cast<uint32_t*>(control.faultClaim), bits);
  if (!(bits & kReported) || (earlier & kReported)) return;
  status->peer = fault.peer;
  status->channel = blockIdx.x;
  status->ours = ours;
  status->theirs = fault.theirs;
  // Partner: the acquiring read of `fault` in Java.
  releaseFence(NCCL4J_SCOPE_SYSTEM);
  *static_cast<volatile uint32_t*>(&status->fault) = fault.kind;
  *static_cast<volatile uint32_t*>(&status->abort) = 1;
}

// One wait's deadline, which therefore measures a lack of progress and not the length of the operation.
class Patience {
 public:
  __device__ Patience(const Nccl4jControl& control, Fault& fault, uint32_t kind)
      : control_(control), fault_(fault), kind_(kind) {}

  // Call once per poll. At the deadline it also fills in the fault.
  __device__ bool hasRunOut() {
    if (++polls_ % kPollsPerCheck != 0) return false;
    if (reinterpret_cast<const volatile Nccl4jStatus*>(control_.status)->abort) return true;
    uint64_t now = nanoTime();
    if (since_ == 0 || now < since_) since_ = now;  // the driver may set this clock back
    if (now - since_ <= control_.timeoutNanos) return false;
    fault_.kind = kind_;
    return true;
  }

 private:
  // The abort flag is across the bus, and costs several polls' time to read.
  static constexpr uint32_t kPollsPerCheck = 256;

  const Nccl4jControl& control_;
  Fault& fault_;
  const uint32_t kind_;
  uint32_t polls_ = 0;
  uint64_t since_ = 0;
};

class FifoEnd {
 public:
  __device__ void open(Nccl4jConnection* connection) {
    home_ = connection;
    __builtin_assume(__isGlobal(home_));
    view_ = *home_;
  }

  // Opens the block's connection for one operation.
  __device__ void claim(uint64_t table) {
    open(reinterpret_cast<Nccl4jConnection*>(table) + blockIdx.x);
    view_.step = atomicExch(reinterpret_cast<unsigned long long*>(&home_->step), kHeld);
  }

  // For a worker that fails after the planner has given the connection back. Returns the peer.
  __device__ static int32_t seize(uint64_t table) {
    Nccl4jConnection& connection = reinterpret_cast<Nccl4jConnection*>(table)[blockIdx.x];
    atomicExch(reinterpret_cast<unsigned long long*>(&connection.step), kHeld);
    return connection.peer;
  }

  __device__ bool claimed() const { return view_.step != kHeld; }

  __device__ void giveBack() {
    home_->seen = view_.seen;
    home_->step = view_.step;
  }

  __device__ bool awaitData(const Nccl4jControl& control, Fault& fault) {
    return await(view_.tail, view_.step + 1, NCCL4J_FAULT_NO_DATA, control, fault);
  }

  __device__ bool awaitCredit(const Nccl4jControl& control, Fault& fault) {
    return view_.step < view_.slotCount ||
           await(view_.head, view_.step + 1 - view_.slotCount, NCCL4J_FAULT_NO_CREDIT, control, fault);
  }

  // These two look once, and do not wait.
  __device__ bool hasData() { return reaches(view_.tail, view_.step + 1); }
  __device__ bool hasCredit() {
    return view_.step < view_.slotCount || reaches(view_.head, view_.step + 1 - view_.slotCount);
  }

  __device__ uint32_t slotBytes() const { return view_.slotBytes; }

  __device__ uint64_t slot() const { return view_.slots + static_cast<uint64_t>(slotIndex()) * view_.slotBytes; }

  // From a slot to its low-latency twin.
  __device__ uint32_t twinDistance() const { return view_.slotCount * view_.slotBytes; }

  __device__ Nccl4jSlotInfo& info() const {
    auto* infos = reinterpret_cast<Nccl4jSlotInfo*>(view_.infos);
    __builtin_assume(__isGlobal(infos));
    return infos[slotIndex()];
  }

  // Each takes one step, and returns the signal that tells the other end.
  __device__ Signal fill() { return {view_.tail, ++view_.step}; }
  __device__ Signal consume() { return {view_.head, ++view_.step}; }

  __device__ uint32_t scope() const { return view_.scope; }
  __device__ int32_t peer() const { return view_.peer; }

 private:
  static constexpr uint64_t kHeld = ~0ull;

  __device__ uint32_t slotIndex() const { return static_cast<uint32_t>(view_.step) & (view_.slotCount - 1); }

  __device__ bool reaches(uint64_t counter, uint64_t wanted) {
    if (view_.seen < wanted) view_.seen = acquireCounter(counter, view_.scope);
    return view_.seen >= wanted;
  }

  __device__ bool await(uint64_t counter, uint64_t wanted, uint32_t kind, const Nccl4jControl& control, Fault& fault) {
    Patience patience(control, fault, kind);
#pragma unroll 1
    while (view_.seen < wanted) {
      if (patience.hasRunOut()) {
        fault.peer = view_.peer;
        return false;
      }
      view_.seen = acquireCounter(counter, view_.scope);
    }
    return true;
  }

  Nccl4jConnection* home_ = nullptr;
  Nccl4jConnection view_ = {};
};

}  // namespace nccl4j
