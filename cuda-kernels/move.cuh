// One step of one channel, as the planner hands it to the workers and the poster through shared memory.
#pragma once

#include "abi.h"

namespace nccl4j {

// A counter to advance once a move is made. An address of 0 means none.
struct Signal {
  uint64_t address;
  uint64_t value;
};

enum class MoveKind : uint16_t {
  kSlice,  // one slice of one phase
  kLines,  // a whole low-latency operation, through the twins of the two slots
  kStop,   // none: the block is finished
};

// Combine the sources and write the result to the destinations. An absent one is 0.
struct alignas(16) Move {
  uint64_t input;  // the user's buffer
  uint64_t recv;   // a slot that the previous rank filled
  uint64_t output;
  uint64_t send;
  uint32_t bytes;
  uint32_t type;
  uint32_t op;
  uint32_t divisor;  // non-zero on the step that completes an integer average
  uint64_t scale;
  uint32_t scope;  // the wider of the two connections' scopes
  MoveKind kind;
  uint16_t work;  // its index in the launch
  Signal tail;
  Signal head;
};

// The planner fills move k + 1 while the workers make move k and the poster may still read move k - 1.
constexpr uint32_t kMovesInFlight = 4;

}  // namespace nccl4j
