// The rows in which PE 0's threads share the iterations, each on a context and a word of its own.

#include <pthread.h>
#include <stdio.h>

#include "rows.h"

typedef struct {
  _Alignas(LINE_PAIR_BYTES) shmem_ctx_t context;
  pthread_t thread;
  long* word;
  int pe;
  long begin, end;  ///< This thread's own iterations, whose numbers go on from call to call.
  long wrong;
} Worker;

static Worker workers[MAX_THREADS];

static void give_up(const char* what) {
  fprintf(stderr, "oshbench: cannot create a %s. Lower --threads.\n", what);
  shmem_global_exit(1);
}

// The contexts outlive each sample's threads, so they cannot be private.
// Nor are they serialized: Open MPI 4.1 then polls them from other threads, and aborts.
static void create_contexts(Trial* trial) {
  for (long i = 0; i < trial->threads; i++) {
    workers[i] = (Worker){.word = &trial->arena->dest[i * LINE_PAIR_WORDS], .pe = trial->next};
    if (shmem_ctx_create(0, &workers[i].context) != 0) give_up("context");
  }
}

static void share_among_threads(void* (*work)(void*), const Trial* trial, long count) {
  for (int i = 0; i < trial->threads; i++) {
    Worker* worker = &workers[i];
    worker->begin = worker->end;
    worker->end += (count + i) / trial->threads;
    if (pthread_create(&worker->thread, NULL, work, worker) != 0) give_up("thread");
  }
  for (int i = 0; i < trial->threads; i++) pthread_join(workers[i].thread, NULL);
}

static void* put_words(void* argument) {
  const Worker* worker = argument;
  for (long i = worker->begin; i < worker->end; i++) {
    shmem_ctx_long_p(worker->context, worker->word, i + 1, worker->pe);
    shmem_ctx_quiet(worker->context);
  }
  return NULL;
}

static void* add_to_word(void* argument) {
  Worker* worker = argument;
  for (long i = worker->begin; i < worker->end; i++) {
    worker->wrong +=
        shmem_ctx_long_atomic_fetch_add(worker->context, worker->word, 1, worker->pe) != i;
  }
  return NULL;
}

static void run_p_quiet(Trial* trial, long begin, long end) {
  share_among_threads(put_words, trial, end - begin);
}

static void run_fetch_add(Trial* trial, long begin, long end) {
  share_among_threads(add_to_word, trial, end - begin);
}

static void check_and_destroy_contexts(Trial* trial) {
  long total = 0;
  for (const Worker* worker = workers; worker < workers + trial->threads; worker++) {
    total += *worker->word;
    trial->wrong += worker->wrong;
    shmem_ctx_destroy(worker->context);
  }
  if (is_target(trial)) trial->wrong += total != trial->iterations;
}

const Row thread_rows[] = {
    {"thread_p_quiet", "p and quiet, shared among threads with a context each", run_p_quiet,
     check_and_destroy_contexts, create_contexts, FROM_PE_0, .needs_threads = true},
    {"thread_fetch_add", "the same with atomic fetch-add", run_fetch_add,
     check_and_destroy_contexts, create_contexts, FROM_PE_0, .needs_threads = true},
    {0},
};
