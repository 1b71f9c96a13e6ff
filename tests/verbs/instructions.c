// Has callgrind count the instructions from a call to its ibv_post_send, and those of an empty
// poll. count-instructions runs it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <shmem.h>
#include <stdbool.h>
#include <valgrind/callgrind.h>

#ifndef CALLS
#define CALLS 64
#endif

static int (*provider_post_send)(struct ibv_qp*, struct ibv_send_wr*, struct ibv_send_wr**);
static _Thread_local bool is_counting;
static long* word;

static inline void stop_counting(void) {
  if (is_counting) CALLGRIND_TOGGLE_COLLECT;
  is_counting = false;
}

static int post_send(struct ibv_qp* pair, struct ibv_send_wr* work, struct ibv_send_wr** refused) {
  stop_counting();
  return provider_post_send(pair, work, refused);
}

struct ibv_context* ibv_open_device(struct ibv_device* device) {
  struct ibv_context* (*open_device)(struct ibv_device*) =
      dlsym(dlopen("libibverbs.so.1", RTLD_NOW), "ibv_open_device");
  struct ibv_context* context = open_device(device);
  if (!context) return NULL;
  provider_post_send = context->ops.post_send;
  context->ops.post_send = post_send;
  return context;
}

static void p(void) { shmem_long_p(word, 0, 1); }
static void g(void) { shmem_long_g(word, 1); }
static void fetch_add(void) { shmem_long_atomic_fetch_add(word, 0, 1); }
static void empty_poll(void) { shmem_long_test(word, SHMEM_CMP_EQ, 1); }

static void count(const char* name, void (*call)(void)) {
  // The first calls connect, fetch a key and bind symbols.
  for (int i = -4; i < CALLS; i++) {
    empty_poll();
    is_counting = i >= 0;
    if (is_counting) CALLGRIND_TOGGLE_COLLECT;
    call();
    stop_counting();
    shmem_quiet();
  }
  CALLGRIND_DUMP_STATS_AT(name);
}

int main(void) {
  shmem_init();
  word = shmem_calloc(1, sizeof *word);
  if (shmem_my_pe() == 0) {
    CALLGRIND_START_INSTRUMENTATION;
    count("p", p);
    count("g", g);
    count("fetch_add", fetch_add);
    count("empty_poll", empty_poll);
    CALLGRIND_STOP_INSTRUMENTATION;
  }
  shmem_finalize();
}
