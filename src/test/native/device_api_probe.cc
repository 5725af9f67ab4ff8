// Reads and writes the device API's structs as one version's real header declares them, for DeviceApiMarshallingTest.
// It is C++ because the headers of older versions are, and so that the compiler can tell which fields a version has.
#include <stdio.h>

// After it, since some versions use size_t without declaring it.
#include <nccl_device.h>

static char text[8192];
static int length;

#define SAY(...) (length += snprintf(text + length, sizeof text - length, __VA_ARGS__))
#define SHOW(field) \
  if constexpr (requires { s.field; }) SAY(#field "=%lld\n", (long long)s.field)
#define FILL(field, value)                     \
  if constexpr (requires { s.field; }) {       \
    s.field = (decltype(s.field))(value);      \
    SAY(#field "=%lld\n", (long long)(value)); \
  }

template <class S>
static void show_settings(const S& s) {
  SHOW(size);
  SHOW(magic);
  SHOW(version);
  SHOW(lsaMultimem);
  SHOW(barrierCount);
  SHOW(lsaBarrierCount);
  SHOW(railGinBarrierCount);
  SHOW(lsaLLA2ABlockCount);
  SHOW(lsaLLA2ASlotCount);
  SHOW(ginForceEnable);
  SHOW(ginContextCount);
  SHOW(ginSignalCount);
  SHOW(ginCounterCount);
  SHOW(ginConnectionType);
  SHOW(ginExclusiveContexts);
  SHOW(ginQueueDepth);
  SHOW(ginTrafficClass);
  SHOW(worldGinBarrierCount);
  SHOW(ginStrongSignalsRequired);
  SHOW(ginVaSignalsRequired);
  SHOW(ginCustomStride);
  SHOW(ginType);
  SHOW(useRuntimeVersion);
  SHOW(cftCaps);
  SHOW(cftBarrierCount);
}

// Shows a node, and gives each of its handles the next number, as ncclDevCommCreate gives them their values.
template <class S>
static void serve_node(const S& s, unsigned& number) {
  SAY("bytes %zu aligned to %zu", s.bufferSize, s.bufferAlign);
  if (s.outBufferHandle) *s.outBufferHandle = ++number;
  if constexpr (requires { s.ginSignalCount; }) {
    if (s.ginSignalCount) SAY(", %d signals", s.ginSignalCount);
    if (s.ginCounterCount) SAY(", %d counters", s.ginCounterCount);
    if (s.outGinSignalStart) *s.outGinSignalStart = ++number;
    if (s.outGinCounterStart) *s.outGinCounterStart = ++number;
  }
  SAY("\n");
}

template <class S>
static void fill_properties(S& s) {
  FILL(rank, 3)
  FILL(nRanks, 8)
  FILL(cudaDev, 5)
  FILL(nvmlDev, 6)
  FILL(deviceApiSupport, true)
  FILL(multimemSupport, false)
  FILL(ginType, 3)
  FILL(nLsaTeams, 2)
  FILL(hostRmaSupport, true)
  FILL(railedGinType, 2)
  FILL(commHash, 0x1122334455667788)
  FILL(ginMinStride, 4)
  FILL(ginConnectionType, 2)
  FILL(devCommRuntimeVersionSize, 999)
  FILL(cftSupport, true)
  FILL(cftMulticastSupport, false)
  FILL(cftCountedSupport, true)
  if constexpr (requires { s.ginSupport; }) {
    s.ginSupport[2] = s.ginSupport[5] = s.ginSupport[63] = true;
    SAY("ginSupport=2,5,63\n");
  }
}

// Each takes one pointer, and returns lines of text that last until the next call.
#define PROBE(name, parameter)                          \
  static void name##_body(parameter);                   \
  extern "C" const char* name(void* pointer) {          \
    text[length = 0] = 0;                               \
    name##_body((decltype(first(name##_body)))pointer); \
    return text;                                        \
  }                                                     \
  static void name##_body(parameter)

template <class P>
P first(void (*)(P));

PROBE(facts, void*) { SAY("version=%d\nncclDevComm=%zu\n", NCCL_VERSION_CODE, sizeof(ncclDevComm)); }

PROBE(default_settings, void*) {
#ifdef NCCL_DEV_COMM_REQUIREMENTS_INITIALIZER
  ncclDevCommRequirements defaults = NCCL_DEV_COMM_REQUIREMENTS_INITIALIZER;
#else
  ncclDevCommRequirements defaults = {};
#endif
  show_settings(defaults);
}

PROBE(settings, ncclDevCommRequirements* requirements) { show_settings(*requirements); }

PROBE(serve_lists, ncclDevCommRequirements* requirements) {
  unsigned number = 0;
  for (auto* node = requirements->resourceRequirementsList; node; node = node->next) serve_node(*node, number);
  for (auto* node = requirements->teamRequirementsList; node; node = node->next) {
    SAY("team of %d, rank %d, stride %d, multimem %d\n", node->team.nRanks, node->team.rank, node->team.stride,
        node->multimem);
    node->outMultimemHandle->mcBasePtr = (void*)(0x7f0000000000ull + ++number);
  }
}

PROBE(plain_handle, ncclDevResourceHandle* handle) { SAY("%zu bytes: %u", sizeof *handle, *handle); }

PROBE(lsa_barrier_handle, ncclLsaBarrierHandle* handle) {
  SAY("%zu bytes: %u, %d barriers", sizeof *handle, handle->bufHandle, handle->nBarriers);
}

PROBE(all_to_all_handle, ncclLLA2AHandle* handle) {
  SAY("%zu bytes: %u, %u slots", sizeof *handle, handle->bufHandle, handle->nSlots);
}

PROBE(multimem_handle, ncclMultimemHandle* handle) { SAY("%zu bytes: %p", sizeof *handle, handle->mcBasePtr); }

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 7)
PROBE(gin_barrier_handle, ncclGinBarrierHandle* handle) { SAY("%zu bytes: %u", sizeof *handle, handle->signal0); }
#endif

// Fills every field that the version has, if the struct is stamped as the header's initialiser does it.
PROBE(properties, void* pointer) {
#ifdef NCCL_COMM_PROPERTIES_INITIALIZER
  ncclCommProperties expected = NCCL_COMM_PROPERTIES_INITIALIZER;
  auto& given = *(ncclCommProperties*)pointer;
  if (given.size != expected.size || given.magic != expected.magic || given.version != expected.version) {
    SAY("stamp=%zu %x %u, not %zu %x %u\n", given.size, given.magic, given.version, expected.size, expected.magic,
        expected.version);
    return;
  }
  fill_properties(given);
#endif
}
