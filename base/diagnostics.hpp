// Messages for the user. Each says who, what and why; its later lines say what to do next.
#pragma once

#include "base/export.hpp"

namespace farside {

/// From now on, messages name this PE.
void identify_pe(int pe);

/// `end_job` runs after a fatal message, and tells the launcher to end the other PEs.
void on_fatal_error(void (*end_job)(int status));

void enable_debug_messages(bool enabled);

/// Whether a fatal message goes on to say where the program called the library.
void enable_call_sites(bool enabled);

/// `origin` is the routine that the program called, or the part of the library that failed. It is
/// null for a message that itself says who and where. Under oshrun only the job's first error is
/// printed, since the others repeat it or follow from it.
[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] FARSIDE_CORE_API void fatal(const char* origin,
                                                                               const char* pattern,
                                                                               ...) noexcept;

/// As `fatal`, for a system call that left its reason in errno.
[[noreturn, gnu::cold]] void fatal_errno(const char* origin, const char* attempt) noexcept;

[[gnu::cold, gnu::format(printf, 2, 3)]] FARSIDE_CORE_API void warn(const char* origin,
                                                                    const char* pattern,
                                                                    ...) noexcept;

[[gnu::format(printf, 2, 3)]] void debug(const char* origin, const char* pattern, ...) noexcept;

}  // namespace farside
