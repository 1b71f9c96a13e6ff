// The pattern of every forwarder. It compiles to one jump, which passes on any arguments and any
// result, so tools/generate/forwarders.py need only rename it. Compiling thousands takes minutes.

void farside_twin(void);

#if FARSIDE_WEAK_SYMBOLS
__attribute__((weak))
#endif
void farside_forwarder(void) {
  farside_twin();
}
