// Ends the job when a std::bad_alloc reaches one of Farside's functions.
//
// The PE cannot go on, since the others would wait for it, and unwinding would need memory and free
// what other threads still use. So the build gives Farside's own code this personality routine,
// which the unwinder asks about each frame before it unwinds any. Nothing runs until a throw, and
// the program's operator new, new_handler, terminate handler and catch clauses are left alone.
#include <unwind.h>

#include <new>
#include <typeinfo>

#include "base/exhaustion.hpp"

namespace {

/// The end of `__cxa_exception`, as the Itanium C++ ABI lays it out. The unwinder's part follows,
/// and then the thrown object.
struct ExceptionHeader {
  const std::type_info* type;
  void* destructor;
  void* unexpected_handler;
  void* terminate_handler;
  void* next;
  int handler_count;
  int handler_switch_value;
  void* action_record;
  void* language_specific_data;
  void* catch_temporary;
  void* adjusted_pointer;
};

/// "GNUCC++\0": thrown by libstdc++, and not out of an exception_ptr.
constexpr _Unwind_Exception_Class kPrimaryException = 0x474e5543432b2b00;

bool is_bad_alloc(_Unwind_Exception_Class kind, _Unwind_Exception* exception) {
  if (kind != kPrimaryException) return false;
  const ExceptionHeader* header = reinterpret_cast<const ExceptionHeader*>(exception) - 1;
  void* object = exception + 1;
  return typeid(std::bad_alloc).__do_catch(header->type, &object, 1);
}

using Personality = _Unwind_Reason_Code(int, _Unwind_Action, _Unwind_Exception_Class,
                                        _Unwind_Exception*, _Unwind_Context*);

}  // namespace

extern "C" Personality __real___gxx_personality_v0;

/// Weak, because each archive has a copy.
extern "C" [[gnu::weak, gnu::visibility("hidden")]] _Unwind_Reason_Code __wrap___gxx_personality_v0(
    int version, _Unwind_Action action, _Unwind_Exception_Class kind, _Unwind_Exception* exception,
    _Unwind_Context* context) {
  // Not only where a handler is found: inlining can make a noexcept frame look like a mere cleanup.
  if (is_bad_alloc(kind, exception)) farside::ran_out_of(farside::Resource::memory);
  return __real___gxx_personality_v0(version, action, kind, exception, context);
}
