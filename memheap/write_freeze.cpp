#include "memheap/write_freeze.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include <atomic>

namespace farside {
namespace {

struct Trap {
  Span variables;
  struct sigaction previous;
  std::atomic<bool> frozen{true};
  /// A fault raised during the freeze may be delivered after it, so the handler stays. This bound
  /// lets a true fault in the same range through.
  std::atomic<long> late_retries{1 << 16};
};

/// On the heap, since this library's own variables may be among the frozen ones.
Trap* trap = nullptr;

void on_fault(int signal, siginfo_t* fault, void* context) {
  if (fault->si_code == SEGV_ACCERR && trap->variables.contains(fault->si_addr) &&
      (trap->frozen || trap->late_retries-- > 0)) {
    ::sched_yield();
  } else if ((trap->previous.sa_flags & SA_SIGINFO) != 0) {
    trap->previous.sa_sigaction(signal, fault, context);
  } else {
    ::sigaction(SIGSEGV, &trap->previous, nullptr);
    ::raise(SIGSEGV);
  }
}

}  // namespace

WriteFreeze::WriteFreeze(const Executable& executable) {
  if (__libc_single_threaded) return;

  if (!trap) {
    trap = new Trap{executable.variables, {}};
    struct sigaction handler {};
    handler.sa_sigaction = on_fault;
    handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
    ::sigaction(SIGSEGV, &handler, &trap->previous);
  }
  trap->frozen = true;
  for (const Executable::Piece& piece : executable.pieces) {
    ::mprotect(piece.pages.base, piece.pages.bytes, piece.protection & ~PROT_WRITE);
  }
}

WriteFreeze::~WriteFreeze() {
  if (trap) trap->frozen = false;
}

}  // namespace farside
