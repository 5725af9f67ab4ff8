/*
 * A tuner plugin for libnccl, in version 5 of its interface. It asks for one channel, and prints each call that it
 * gets. nccl.h does not declare that interface, so its layout is spelt out here, with ints for the enums.
 */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { SUCCESS = 0 };

static int start(void** context, uint64_t id, size_t ranks, size_t nodes, void* logger, void* domains,
                 void* constants) {
  (void)id, (void)logger, (void)domains, (void)constants;
  *context = NULL;
  printf("witness: started for %zu ranks on %zu nodes\n", ranks, nodes);
  fflush(stdout);
  return SUCCESS;
}

static int choose(void* context, int collective, size_t bytes, int grouped, float** costs, int algorithms,
                  int protocols, int registered, int* channels) {
  (void)context, (void)grouped, (void)costs, (void)algorithms, (void)protocols, (void)registered;
  *channels = 1;
  printf("witness: asked about collective %d of %zu bytes\n", collective, bytes);
  fflush(stdout);
  return SUCCESS;
}

static int end(void* context) {
  (void)context;
  return SUCCESS;
}

struct Plugin {
  const char* name;
  __typeof__(start)* start;
  __typeof__(choose)* choose;
  __typeof__(end)* end;
};

struct Plugin ncclTunerPlugin_v5 = {"witness", start, choose, end};
