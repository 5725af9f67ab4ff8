// Open MPI called from C, on floats. MPI's default error handler ends the job, so no result needs a check.
#include <mpi.h>
#include <stddef.h>

enum { ALL_REDUCE, REDUCE_SCATTER, ALL_GATHER };

// A process is one rank, so it has one job at a time.
static struct {
  long kind, count;
  void *send, *recv;
} job;

long peer_init(void) { return MPI_Init(NULL, NULL); }

long peer_finalize(void) { return MPI_Finalize(); }

long peer_max(long mine, long unused) {
  (void)unused;
  long most;
  MPI_Allreduce(&mine, &most, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
  return most;
}

long peer_prepare(long kind, long count, void* send, void* recv) {
  job.kind = kind;
  job.count = count;
  job.send = send;
  job.recv = recv;
  return 0;
}

long peer_repeat(long calls, long unused) {
  (void)unused;
  for (long i = 0; i < calls; i++) {
    if (job.kind == ALL_REDUCE) {
      MPI_Allreduce(job.send, job.recv, job.count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    } else if (job.kind == REDUCE_SCATTER) {
      MPI_Reduce_scatter_block(job.send, job.recv, job.count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    } else {
      MPI_Allgather(job.send, job.count, MPI_FLOAT, job.recv, job.count, MPI_FLOAT, MPI_COMM_WORLD);
    }
  }
  return 0;
}
