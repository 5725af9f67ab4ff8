#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
