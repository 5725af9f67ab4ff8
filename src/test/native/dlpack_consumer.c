// A DLPack consumer in C, which drops its tensors where a framework would: on a thread of its own, and during exit.
#include <dlpack/dlpack.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static DLManagedTensorVersioned* kept;

static void* drop(void* argument) {
  DLManagedTensorVersioned* tensor = argument;
  if (tensor->deleter) tensor->deleter(tensor);
  return NULL;
}

static void drop_kept(void) {
  drop(kept);
  puts("dropped during exit");
}

int drop_on_new_thread(DLManagedTensorVersioned* tensor) {
  pthread_t thread;
  return pthread_create(&thread, NULL, drop, tensor) || pthread_join(thread, NULL);
}

int drop_at_exit(DLManagedTensorVersioned* tensor) {
  kept = tensor;
  return atexit(drop_kept);
}
