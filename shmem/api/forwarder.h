/* All that a generated forwarder needs. Reading shmem.h would triple the time to compile one. */
#include <stddef.h>
#include <stdint.h>

typedef struct farside_team* shmem_team_t;
typedef struct farside_ctx* shmem_ctx_t;
typedef struct farside_team_config shmem_team_config_t;
typedef struct farside_session_config shmem_ctx_session_config_t;

#if FARSIDE_WEAK_SYMBOLS
#define FARSIDE_FORWARDER __attribute__((weak, visibility("default")))
#else
#define FARSIDE_FORWARDER __attribute__((visibility("default")))
#endif
