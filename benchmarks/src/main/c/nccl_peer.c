// libnccl called from C. The loops run here, so no Java is between two calls. The few prototypes are declared by hand
// and found at run time, so that this builds without CUDA. Every function prints why it failed and returns a negative
// number.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ALL_REDUCE, REDUCE_SCATTER, ALL_GATHER };
enum { NCCL_SUM = 0, CAPTURE_RELAXED = 2 };

static int (*ncclAllReduce)(const void*, void*, size_t, int, int, void*, void*);
static int (*ncclReduceScatter)(const void*, void*, size_t, int, int, void*, void*);
static int (*ncclAllGather)(const void*, void*, size_t, int, void*, void*);
static int (*cuInit)(unsigned);
static int (*cuDeviceGet)(int*, int);
static int (*cuDevicePrimaryCtxRetain)(void**, int);
static int (*cuStreamSynchronize)(void*);
static int (*cuStreamBeginCapture_v2)(void*, int);
static int (*cuStreamEndCapture)(void*, void**);
static int (*cuGraphInstantiateWithFlags)(void**, void*, unsigned long long);
static int (*cuGraphLaunch)(void*, void*);
static int (*cuGraphDestroy)(void*);
static int (*cuGraphExecDestroy)(void*);

#define TRY(call)                                       \
  do {                                                  \
    int code = (call);                                  \
    if (code != 0) {                                    \
      fprintf(stderr, "%s returned %d\n", #call, code); \
      return -1;                                        \
    }                                                   \
  } while (0)

#define FIND(library, name) TRY((*(void**)& name = dlsym(library, #name)) == NULL)

typedef struct {
  long kind, type, count;
  void *send, *recv, *comm, *stream, *graph;
  long started;
} Job;

// Takes the libraries that the process has already loaded, since the communicator comes from them.
long peer_load(void) {
  void *nccl, *cuda;
  TRY((nccl = dlopen("libnccl.so.2", RTLD_LAZY | RTLD_NOLOAD)) == NULL);
  TRY((cuda = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) == NULL);
  FIND(nccl, ncclAllReduce);
  FIND(nccl, ncclReduceScatter);
  FIND(nccl, ncclAllGather);
  FIND(cuda, cuStreamSynchronize);
  FIND(cuda, cuStreamBeginCapture_v2);
  FIND(cuda, cuStreamEndCapture);
  FIND(cuda, cuGraphInstantiateWithFlags);
  FIND(cuda, cuGraphLaunch);
  FIND(cuda, cuGraphDestroy);
  FIND(cuda, cuGraphExecDestroy);
  return 0;
}

// Returns the nanoseconds that it takes to load the driver and create the first GPU's context.
long peer_create_context(void) {
  struct timespec start, end;
  void *cuda, *context;
  int device;
  clock_gettime(CLOCK_MONOTONIC, &start);
  TRY((cuda = dlopen("libcuda.so.1", RTLD_LAZY)) == NULL);
  FIND(cuda, cuInit);
  FIND(cuda, cuDeviceGet);
  FIND(cuda, cuDevicePrimaryCtxRetain);
  TRY(cuInit(0));
  TRY(cuDeviceGet(&device, 0));
  TRY(cuDevicePrimaryCtxRetain(&context, device));
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (end.tv_sec - start.tv_sec) * 1000000000L + end.tv_nsec - start.tv_nsec;
}

static int enqueue(const Job* job) {
  switch (job->kind) {
    case ALL_REDUCE:
      return ncclAllReduce(job->send, job->recv, job->count, job->type, NCCL_SUM, job->comm, job->stream);
    case REDUCE_SCATTER:
      return ncclReduceScatter(job->send, job->recv, job->count, job->type, NCCL_SUM, job->comm, job->stream);
    default:
      return ncclAllGather(job->send, job->recv, job->count, job->type, job->comm, job->stream);
  }
}

// Returns the address of a new job.
long peer_prepare(long kind, long type, long count, void* send, void* recv, void* comm, void* stream) {
  Job* job = malloc(sizeof(Job));
  TRY(job == NULL);
  *job = (Job){kind, type, count, send, recv, comm, stream, NULL, 0};
  return (long)job;
}

// From now on the job replays a graph of its call.
long peer_capture(Job* job) {
  void* graph;
  TRY(cuStreamBeginCapture_v2(job->stream, CAPTURE_RELAXED));
  TRY(enqueue(job));
  TRY(cuStreamEndCapture(job->stream, &graph));
  TRY(cuGraphInstantiateWithFlags(&job->graph, graph, 0));
  TRY(cuGraphDestroy(graph));
  return 0;
}

static int launch(const Job* job) { return job->graph ? cuGraphLaunch(job->graph, job->stream) : enqueue(job); }

// Resting streams that launch at the same moment can be given one hardware queue, so ranks take turns at a job's first
// call, which is not timed. That call may wait for the other ranks, so a turn is waited for only briefly.
static int launch_first(Job* job) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  struct timespec limit;
  clock_gettime(CLOCK_REALTIME, &limit);
  limit.tv_nsec += 5000000;
  limit.tv_sec += limit.tv_nsec / 1000000000;
  limit.tv_nsec %= 1000000000;
  int held = pthread_mutex_timedlock(&turn, &limit) == 0;
  int result = launch(job);
  if (held) pthread_mutex_unlock(&turn);
  job->started = 1;
  return result;
}

long peer_repeat(Job* job, long calls) {
  for (long i = 0; i < calls; i++) {
    TRY(job->started ? launch(job) : launch_first(job));
    TRY(cuStreamSynchronize(job->stream));
  }
  return 0;
}

long peer_enqueue(const Job* job, long calls) {
  for (long i = 0; i < calls; i++) TRY(enqueue(job));
  return 0;
}

long peer_release(Job* job) {
  if (job->graph) TRY(cuGraphExecDestroy(job->graph));
  free(job);
  return 0;
}
