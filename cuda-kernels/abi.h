/*
 * Everything that Java and the kernels must agree on. nvcc and jextract both read this file, and the host executor uses
 * the same layouts. Addresses are plain integers, so that Java fills them in without allocating.
 */
#ifndef NCCL4J_ABI_H
#define NCCL4J_ABI_H

#include <stdint.h>

enum {
  /* The unit of every load and store. Slots and slices are multiples of it. */
  NCCL4J_PACK_BYTES = 16,
  /* Threads of a block that move no data: the planner's warp and the poster's warp. */
  NCCL4J_CONTROL_THREADS = 64,
  NCCL4J_MAX_WORKER_THREADS = 512,
  /* As many items as fit the 4 KiB that every driver allows for kernel arguments. */
  NCCL4J_MAX_WORK = 24,
  NCCL4J_MAX_TRANSFERS = 48
};

/* The values of ncclDataType_t. */
enum Nccl4jType {
  NCCL4J_INT8 = 0,
  NCCL4J_UINT8 = 1,
  NCCL4J_INT32 = 2,
  NCCL4J_UINT32 = 3,
  NCCL4J_INT64 = 4,
  NCCL4J_UINT64 = 5,
  NCCL4J_FLOAT16 = 6,
  NCCL4J_FLOAT32 = 7,
  NCCL4J_FLOAT64 = 8,
  NCCL4J_BFLOAT16 = 9
};

/* The values of ncclRedOp_t, and one for operations that only copy. */
enum Nccl4jOp { NCCL4J_SUM = 0, NCCL4J_PROD = 1, NCCL4J_MAX = 2, NCCL4J_MIN = 3, NCCL4J_AVG = 4, NCCL4J_COPY = 5 };

/* How far a connection's acquires and releases must reach. */
enum Nccl4jScope { NCCL4J_SCOPE_GPU = 0, NCCL4J_SCOPE_SYSTEM = 1 };

enum Nccl4jFault {
  NCCL4J_FAULT_NONE = 0,
  NCCL4J_FAULT_NO_DATA = 1,   /* the deadline passed while waiting for a filled slot */
  NCCL4J_FAULT_NO_CREDIT = 2, /* the deadline passed while waiting for a free slot */
  NCCL4J_FAULT_MISMATCH = 3,  /* the peer's header differs from ours */
  NCCL4J_FAULT_OVERLAP = 4    /* another kernel of this rank holds the connection */
};

/* What a rank believes the current operation is. It travels with the operation's first step on each connection. */
typedef struct Nccl4jHeader {
  uint64_t call;      /* counts the communicator's calls, refused ones too */
  uint64_t count;     /* elements */
  uint64_t signature; /* kind, type, reduction and root; compared whole, decoded only by Java */
} Nccl4jHeader;

/* One per slot, written by the sender before it advances the tail. */
typedef struct Nccl4jSlotInfo {
  Nccl4jHeader header; /* valid on an operation's first step */
  uint64_t bytes;      /* how much of the slot is filled, for a transport that forwards it */
} Nccl4jSlotInfo;

/* One end of one FIFO. It says nothing of the transport behind it. */
typedef struct Nccl4jConnection {
  uint64_t slots; /* slotCount * slotBytes bytes; step s uses slot s % slotCount. Their low-latency twins follow */
  uint64_t infos; /* Nccl4jSlotInfo[slotCount] */
  uint64_t tail;  /* address of the number of steps filled; the sender writes it */
  uint64_t head;  /* address of the number of steps consumed; the receiver writes it */
  uint64_t step;  /* steps that this end has taken since it was made; all ones while a kernel holds it */
  uint64_t seen;  /* the other end's counter when this end last read it */
  uint32_t slotBytes;
  uint32_t slotCount; /* a power of two */
  uint32_t scope;
  int32_t peer;
  uint64_t transfer; /* during an exchange: the index of the transfer that this end is at */
  uint64_t moved;    /* and how many bytes of it this end has moved */
} Nccl4jConnection;

/*
 * One per rank, in host memory that the device can reach, so that Java reads and writes it with no CUDA call. It is
 * followed by a uint64_t for each rank, which is non-zero once that peer has closed.
 */
typedef struct Nccl4jStatus {
  uint64_t unfinished; /* the first call outside a graph that a block gave up on, or 0 */
  uint32_t abort;      /* non-zero ends every wait */
  uint32_t fault;      /* written last: the fields below are valid once it is not NCCL4J_FAULT_NONE */
  int32_t peer;
  uint32_t channel;
  Nccl4jHeader ours;
  Nccl4jHeader theirs;
} Nccl4jStatus;

/*
 * One operation. Its data is one segment per rank, and each segment goes round the ring in phases 0 to 2 * ranks - 2:
 * reduced up to phase ranks - 1, copied from there on. AllReduce runs all phases, ReduceScatter the first half and
 * AllGather the second. Reduce and Broadcast are those two with data in the root's segment alone.
 */
typedef struct Nccl4jWork {
  Nccl4jHeader header;
  uint64_t input;
  uint64_t output;
  uint64_t inputStride;  /* bytes from one segment to the next; 0 where the buffer holds a single segment */
  uint64_t outputStride; /* the same */
  uint64_t segmentBytes;
  uint64_t totalBytes; /* over all segments; the last ones may be short or empty */
  uint64_t scale;      /* bits of 1 / ranks in the element type, repeated to fill 64 bits; for floating-point AVG */
  uint64_t send;       /* Nccl4jConnection[channels], to the next rank */
  uint64_t recv;       /* Nccl4jConnection[channels], from the previous rank */
  uint32_t firstPhase;
  uint32_t lastPhase;
  int32_t onlyPhase; /* the phase in which this rank has the root's segment, or -1 if all segments hold data */
  uint32_t firstChannel;
  uint32_t channels;
  uint32_t sliceBytes;
  uint32_t slicesPerChunk;
  uint32_t type;
  uint32_t op;
  uint32_t lowLatency; /* non-zero: each channel takes one slice of each segment, by the protocol of lines.cuh */
} Nccl4jWork;

/* How any kernel of a rank is stopped, and how it reports. */
typedef struct Nccl4jControl {
  uint64_t status;     /* Nccl4jStatus */
  uint64_t faultClaim; /* a 32-bit word in device memory; not 0 once a block has given up */
  uint64_t timeoutNanos;
  uint64_t endedBlocks; /* a 32-bit word in device memory, 0 between launches */
  uint64_t endWord;     /* 0, or a word in host memory that gets endTicket when all blocks have ended */
  uint64_t endTicket;
  uint64_t stamps; /* 0, or two words in host memory that get the device's clock at the start and at the end */
} Nccl4jControl;

/* The ring kernel's only argument. A launch passes it up to work[workCount]. */
typedef struct Nccl4jLaunch {
  Nccl4jControl control;
  uint64_t ring; /* int32_t[ranks]: the ranks in ring order */
  uint32_t ranks;
  uint32_t position; /* this rank's index in the ring */
  uint32_t workCount;
  uint32_t reserved;
  Nccl4jWork work[NCCL4J_MAX_WORK];
} Nccl4jLaunch;

/*
 * A message to or from one peer, or a copy within the rank. Channel c takes its bytes from c * stripeBytes on, and
 * channel 0 takes part even if there are none. The transfers of one peer and direction are a route: they are listed
 * together, and run in order.
 */
typedef struct Nccl4jTransfer {
  Nccl4jHeader header;
  uint64_t connections; /* Nccl4jConnection[channels], or 0 for a copy */
  uint64_t input;       /* 0 when receiving */
  uint64_t output;      /* 0 when sending */
  uint64_t bytes;
  uint64_t stripeBytes;
  uint32_t routeLength; /* this and the next three are valid on a route's first transfer */
  uint32_t channels;    /* the most that any of the route's transfers uses */
  uint32_t firstBlock;  /* channel c is run by block (firstBlock + c) % blocks */
  uint32_t sends;
} Nccl4jTransfer;

/*
 * The exchange kernel's only argument. A list that does not fit in it is first brought to a table in device memory, by
 * launches that only store their part.
 */
typedef struct Nccl4jExchange {
  Nccl4jControl control;
  Nccl4jHeader header; /* that of a collective, to be compared along the ring; its call is 0 if there is none */
  uint64_t send;       /* the ring's connections, as in Nccl4jWork */
  uint64_t recv;
  uint64_t table; /* 0, or Nccl4jTransfer[count] in place of the list below */
  uint32_t count;
  uint32_t storeOnly; /* non-zero: copy the list to the table, and run nothing */
  Nccl4jTransfer transfers[NCCL4J_MAX_TRANSFERS];
} Nccl4jExchange;

#endif
