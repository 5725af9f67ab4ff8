#include <nccl.h>
#include <nccl_device.h>
