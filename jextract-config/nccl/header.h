/* nccl.h declares these two with "()", which in C leaves the parameters open and gives a variadic stub. */
#define ncclGroupStart() ncclGroupStart(void)
#define ncclGroupEnd() ncclGroupEnd(void)
#include <nccl.h>
#undef ncclGroupStart
#undef ncclGroupEnd

#include <nccl_device.h>
