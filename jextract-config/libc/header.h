#include <stdlib.h>
#include <sys/mman.h>
