#include <cuda-kernels/abi.h>
