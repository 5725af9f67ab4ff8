// Kernels as a user would write them against NCCL's device API. scripts/compile-test-kernels compiles them.
#include <nccl_device.h>

using Barrier = ncclLsaBarrierSession<ncclCoopCta>;

// Gives up after some seconds where the version can, so that a fault fails one test instead of blocking the GPU.
static __device__ bool meet(Barrier& barrier) {
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 30, 7)
  return !__syncthreads_or(barrier.sync(ncclCoopCta(), cuda::memory_order_acq_rel, 10000000000ull) != ncclSuccess);
#else
  barrier.sync(ncclCoopCta(), cuda::memory_order_acq_rel);
  return true;
#endif
}

// Writes what the kernel sees of its device communicator and of the peers' windows.
extern "C" __global__ void inspect(ncclDevComm comm, ncclWindow_t window, long long* out) {
  out[0] = comm.rank;
  out[1] = comm.nRanks;
  out[2] = ncclTeamLsa(comm).rank;
  out[3] = ncclTeamLsa(comm).nRanks;
  out[4] = comm.lsaBarrier.nBarriers;
  for (int peer = 0; peer < comm.nRanks; peer++) out[5 + peer] = (long long)ncclGetPeerPointer(window, 8, peer);
}

// Each rank fills its window with seed * (rank + 1) + i, and then sums all ranks' windows. -1 marks a timeout.
extern "C" __global__ void sum_windows(ncclDevComm comm, ncclWindow_t window, int seed, int* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  Barrier barrier(ncclCoopCta(), comm, ncclTeamTagLsa(), blockIdx.x);
  ((int*)ncclGetLocalPointer(window, 0))[i] = seed * (comm.rank + 1) + i;
  out[i] = -1;
  if (!meet(barrier)) return;
  int sum = 0;
  for (int peer = 0; peer < comm.lsaSize; peer++) sum += ((int*)ncclGetLsaPointer(window, 0, peer))[i];
  if (meet(barrier)) out[i] = sum;
}

// One block, with a thread for each rank. Thread p reads 100 + p from rank p's scratch memory into out[p], and gets
// 1000 * p + rank from it through the all-to-all, into out[ranks + p]. -1 marks a timeout.
extern "C" __global__ void use_handles(ncclDevComm comm, ncclDevResourceHandle scratch, ncclLsaBarrierHandle barriers,
                                       ncclLLA2AHandle slots, int* out) {
  ncclTeam team = ncclTeamLsa(comm);
  int peer = threadIdx.x;
  Barrier barrier(ncclCoopCta(), comm, team, barriers, 1);
  *(int*)ncclGetResourceBufferLocalPointer(comm, scratch) = 100 + team.rank;
  out[peer] = -1;
  if (!meet(barrier)) return;
  out[peer] = *(int*)ncclGetResourceBufferLsaPointer(comm, scratch, peer);

  ncclLLA2ASession<ncclCoopCta> exchange(ncclCoopCta(), comm, team, slots, 0, team.nRanks);
  exchange.send(peer, team.rank, 1000 * team.rank + peer);
  out[team.nRanks + peer] = exchange.recv<int>(peer);
  exchange.endEpoch(ncclCoopCta());
}
