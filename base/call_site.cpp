#include "base/call_site.hpp"

#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "base/subprocess.hpp"
#include "base/text.hpp"

namespace farside {
namespace {

using namespace std::chrono_literals;

/// The debug information of a large program takes seconds to read.
constexpr auto kTimeToLookUp = 5s;

bool starts_with_one_of(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::any_of(starts.begin(), starts.end(),
                     [&](std::string_view start) { return text.starts_with(start); });
}

std::string_view without_folder(std::string_view path) { return path.substr(path.rfind('/') + 1); }

struct Frame {
  std::uintptr_t address = 0;
  std::uintptr_t stack_pointer = 0;
  std::uintptr_t load_bias = 0;
  const char* object = nullptr;  ///< Empty for the executable, and null for generated code.

  bool is_in_one_of(std::initializer_list<std::string_view> names) const {
    return object && starts_with_one_of(without_folder(object), names);
  }
  bool is_in_shared_library() const {
    return is_in_one_of({"libfarside", "libmpi_abi.so", "libmpi_fortran.so"});
  }
  bool is_in_system() const {
    return !object || is_in_one_of({"libc.so", "libstdc++.so", "ld-", "libasan", "libtsan"});
  }
};

/// dladdr would do, but finds nothing in a static link.
void find_object(Frame& frame) {
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    Frame& wanted = *static_cast<Frame*>(data);
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
      if (segment.p_type != PT_LOAD || wanted.address - start >= segment.p_memsz) continue;
      wanted.load_bias = object->dlpi_addr;
      wanted.object = object->dlpi_name;
      return 1;
    }
    return 0;
  };
  ::dl_iterate_phdr(visit, &frame);
}

/// A static program drops its unwind tables before the last destructors, and unwinding then aborts.
[[gnu::noinline]] bool can_unwind() {
  return _Unwind_FindEnclosingFunction(__builtin_return_address(0)) != nullptr;
}

std::vector<Frame> innermost_frames() {
  if (!can_unwind()) return {};
  static constexpr std::size_t kMost = 64;
  const auto visit = [](_Unwind_Context* context, void* data) {
    auto& found = *static_cast<std::vector<Frame>*>(data);
    // A return address may already belong to the line after the call.
    if (const _Unwind_Ptr next = _Unwind_GetIP(context)) {
      found.push_back({.address = next - 1, .stack_pointer = _Unwind_GetCFA(context)});
    }
    return found.size() < kMost ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  std::vector<Frame> frames;
  _Unwind_Backtrace(visit, &frames);
  for (Frame& frame : frames) find_object(frame);
  return frames;
}

bool name_object(CallSite& site, const char* object) {
  if (*object == '\0') {
    return ::readlink("/proc/self/exe", site.object.data(), site.object.size() - 1) >= 0;
  }
  std::string_view(object).copy(site.object.data(), site.object.size() - 1);
  return true;
}

/// The callee has saved the return address somewhere in its frame. Null if it has also signed it.
__attribute__((no_sanitize("address", "thread"))) const std::uintptr_t* find_return_address(
    const Frame& callee, const Frame& caller) {
  const auto* lowest = reinterpret_cast<const std::uintptr_t*>(callee.stack_pointer);
  for (const auto* word = reinterpret_cast<const std::uintptr_t*>(caller.stack_pointer);
       word-- > lowest;) {
    if (*word == caller.address + 1) return word;
  }
  return nullptr;
}

/// A function in addr2line's answer, which has "??" for what it does not know.
struct Caller {
  std::string_view function;
  std::string_view file;
  std::int64_t line;

  /// By its signature too, since some versions of addr2line give the including file's name.
  bool is_overload_in_header() const {
    return file == "shmem.h" || (function.starts_with("shmem_") && function.ends_with(')'));
  }

  /// In the archive, the public names only jump to the profiling ones, and so leave no frame.
  bool is_in_archive() const {
    return function.find("farside::") != std::string_view::npos ||
           starts_with_one_of(function, {"pshmem", "PMPI_", "pmpi_", "pshmalloc", "pshrealloc",
                                         "pshfree", "pshpalloc", "pshpclmove", "pshpdeallc",
                                         "pstart_pes", "pglobalexit", "farside_f08_"});
  }

  /// These call the library when it finalizes at exit, or on a thread of its own.
  bool is_in_system() const {
    return starts_with_one_of(function, {"__libc_", "__run_exit_handlers", "call_fini",
                                         "start_thread", "execute_native_thread_routine"}) ||
           function == "_start";
  }
};

/// Each function takes two lines: its name, and "path:line" with perhaps a remark after it.
std::vector<Caller> parse_callers(std::string_view answer) {
  const std::vector<std::string_view> lines = split(answer, '\n');
  std::vector<Caller> callers;
  for (std::size_t i = 0; i + 1 < lines.size(); i += 2) {
    const std::string_view place = without_folder(lines[i + 1]);
    const std::size_t colon = place.rfind(':');
    const std::string_view rest = place.substr(colon + 1);
    callers.push_back({lines[i], place.substr(0, colon),
                       parse_integer(rest.substr(0, rest.find(' '))).value_or(0)});
  }
  return callers;
}

}  // namespace

CallSite CallSite::capture() noexcept {
  const std::vector<Frame> frames = innermost_frames();
  // The outermost, since a network's own library may stand between two frames of this one.
  auto frame = std::find_if(frames.rbegin(), frames.rend(), [](const Frame& candidate) {
                 return candidate.is_in_shared_library();
               }).base();
  CallSite site;
  site.holds_library = frame == frames.begin();
  while (frame != frames.end() && frame->is_in_system()) ++frame;
  if (frame == frames.end()) return site;

  const char* const object = frame->object;
  if (!name_object(site, object)) return site;
  // The second is for an overload in shmem.h that the compiler has not inlined.
  const std::size_t most = site.holds_library ? site.offsets.size() : 2;
  for (std::size_t count = 0; frame != frames.end() && count < most; ++frame) {
    if (frame->object == object) site.offsets[count++] = frame->address - frame->load_bias;
  }
  return site;
}

CallSite CallSite::before(std::uintptr_t return_address) noexcept {
  Frame frame{.address = return_address - 1};
  find_object(frame);
  CallSite site;
  if (frame.object && name_object(site, frame.object))
    site.offsets[0] = frame.address - frame.load_bias;
  return site;
}

std::vector<const std::uintptr_t*> return_addresses_up_to_program() {
  // The program's innermost function may only be an overload in a header, and then has a small
  // frame.
  constexpr std::uintptr_t kSmallFrame = 256;
  const std::vector<Frame> frames = innermost_frames();
  const auto program = static_cast<std::size_t>(
      std::ranges::find_if_not(frames, &Frame::is_in_shared_library) - frames.begin());
  if (program == 0 || program == frames.size()) return {};
  const bool takes_next =
      program + 1 < frames.size() &&
      frames[program + 1].stack_pointer - frames[program].stack_pointer <= kSmallFrame;
  std::vector<const std::uintptr_t*> words;
  // The frames of the unwinding itself have gone, and so has what they held.
  const auto own_frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  for (std::size_t i = 1; i <= program + (takes_next ? 1 : 0); ++i) {
    if (frames[i].stack_pointer <= own_frame) continue;
    words.push_back(find_return_address(frames[i - 1], frames[i]));
    if (!words.back()) return {};
  }
  return words;
}

std::string CallSite::describe() const {
  if (offsets.front() == 0) return "";
  const std::string path(object.data(), ::strnlen(object.data(), object.size()));
  std::vector<std::string> command{"addr2line", "-f", "-i", "-C", "-e", path};
  for (const std::uint64_t offset : offsets) {
    if (offset == 0) break;
    command.push_back(format("%#" PRIx64, offset));
  }
  const std::string answer = output_of(command, ErrorOutput::dropped, kTimeToLookUp);
  const std::vector<Caller> callers = parse_callers(answer);

  auto caller = callers.begin();
  if (holds_library) {
    caller = std::find_if(callers.rbegin(), callers.rend(), [](const Caller& candidate) {
               return candidate.is_in_archive();
             }).base();
    if (caller == callers.begin()) return "";
  }
  while (caller != callers.end() && caller->is_overload_in_header()) ++caller;
  if (caller == callers.end() || caller->is_in_system()) return "";
  if (caller->line > 0) {
    return "at " + std::string(caller->file) + ':' + std::to_string(caller->line);
  }
  return caller->function == "??" ? "" : "from " + std::string(caller->function);
}

std::string library_holding(const void* address) {
  Frame frame{.address = reinterpret_cast<std::uintptr_t>(address)};
  find_object(frame);
  return frame.object ? frame.object : "";
}

}  // namespace farside
