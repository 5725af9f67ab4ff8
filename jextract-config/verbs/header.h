#include <pthread.h>
#include <string.h>
#include <unistd.h>

/* The verbs structs embed these two. Their size is fixed, but their fields change with the C library's version. */
struct opaque_mutex { long words[sizeof(pthread_mutex_t) / sizeof(long)]; };
struct opaque_cond { long words[sizeof(pthread_cond_t) / sizeof(long)]; };
#define pthread_mutex_t struct opaque_mutex
#define pthread_cond_t struct opaque_cond

#include <infiniband/verbs.h>

/* Macros turn these two into inline functions. The exported ones do all that we ask of them. */
#undef ibv_query_port
#undef ibv_reg_mr
