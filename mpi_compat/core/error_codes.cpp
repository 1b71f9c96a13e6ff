#include "mpi_compat/core/error_codes.hpp"

#include <array>
#include <cstdio>
#include <map>
#include <mutex>
#include <optional>

namespace farside::mpi {
namespace {

/// In the order of their numbers.
constexpr std::array<const char*, MPI_ERR_ABI + 1> kMeanings{
    "No error",
    "Invalid buffer",
    "Invalid count",
    "Invalid datatype",
    "Invalid tag",
    "Invalid communicator",
    "Invalid rank",
    "Invalid request",
    "Invalid root",
    "Invalid group",
    "Invalid operation",
    "Invalid topology",
    "Invalid dimensions",
    "Invalid argument",
    "Unknown error",
    "Message truncated",
    "Other error",
    "Internal error",
    "Request pending",
    "See the statuses for the errors",
    "Permission denied",
    "Invalid access mode",
    "Invalid assertion",
    "Invalid file name",
    "Invalid base address",
    "Data conversion failed",
    "Invalid displacement",
    "Data representation already defined",
    "File exists",
    "File in use",
    "Invalid file",
    "Invalid info key",
    "No such info key",
    "Invalid info value",
    "Invalid info",
    "Input or output failed",
    "Invalid attribute key",
    "Invalid lock type",
    "No such service name",
    "Out of memory",
    "Arguments differ between ranks",
    "No space left",
    "No such file",
    "Invalid port name",
    "Quota exceeded",
    "File is read-only",
    "Memory cannot be attached",
    "Conflicting accesses to a window",
    "Access outside the window",
    "Memory cannot be shared",
    "Wrong synchronisation of one-sided calls",
    "Invalid service name",
    "Invalid size",
    "Spawning failed",
    "Unsupported data representation",
    "Unsupported operation",
    "Invalid window",
    "Wrong kind of window",
    "A process has aborted",
    "Value too large",
    "Invalid session",
    "Invalid error handler",
    "ABI error"};

struct AddedErrors {
  struct Entry {
    int error_class;
    std::string text = {};
    int codes = 0;  ///< Of a class.
  };

  Entry& at(int code) {
    const auto found = entries.find(code);
    if (found == entries.end()) {
      fail(MPI_ERR_ARG, "error code %d is not one that the program has added.", code);
    }
    return found->second;
  }

  void count_code(int error_class, int change) {
    if (const auto found = entries.find(error_class); found != entries.end()) {
      found->second.codes += change;
    }
  }

  std::mutex mutex;
  std::map<int, Entry> entries;
  int last_code = MPI_ERR_LASTCODE;
};

AddedErrors& added() {
  static auto* errors = new AddedErrors;
  return *errors;
}

bool is_standard(int code) { return code >= 0 && code < std::ssize(kMeanings); }
bool is_of_tool_interface(int code) {
  return code >= MPI_T_ERR_CANNOT_INIT && code <= MPI_T_ERR_PVAR_NO_ATOMIC;
}

/// A code is only its class, since programs compare the two. So the rest is kept beside it.
struct LatestError {
  int code = MPI_SUCCESS;
  int code_in_status = MPI_SUCCESS;
  std::array<char, MPI_MAX_ERROR_STRING> detail{};
};
thread_local constinit LatestError latest_error;

}  // namespace

void remember_error(int code, int code_in_status, const char* routine, const char* message) {
  latest_error.code = code;
  latest_error.code_in_status = code_in_status;
  auto& detail = latest_error.detail;
  std::snprintf(detail.data(), detail.size(), ". %s: %s", routine, message);
  std::ranges::replace(detail, '\n', ' ');
}

std::string meaning_of_error(int code) {
  if (is_standard(code)) return kMeanings[static_cast<std::size_t>(code)];
  if (is_of_tool_interface(code)) return "Error in the tool interface";
  if (code == MPI_ERR_LASTCODE) return "The last error code";
  const std::lock_guard lock(added().mutex);
  const auto found = added().entries.find(code);
  return found == added().entries.end() ? "" : found->second.text;
}

int class_of_error(int code) {
  if (is_standard(code) || is_of_tool_interface(code) || code == MPI_ERR_LASTCODE) return code;
  const std::lock_guard lock(added().mutex);
  return added().at(code).error_class;
}

void copy_error_string(int code, char* string, Named<int*> length) {
  class_of_error(code);
  std::string text = meaning_of_error(code);
  const bool is_latest = code == latest_error.code || code == latest_error.code_in_status;
  if (is_latest && is_standard(code) && code != MPI_SUCCESS) text += latest_error.detail.data();
  out(length) = copy_text(text, string, MPI_MAX_ERROR_STRING);
}

int add_error_class() {
  const std::lock_guard lock(added().mutex);
  const int code = ++added().last_code;
  added().entries[code] = {code};
  return code;
}

int add_error_code(int error_class) {
  if (class_of_error(error_class) != error_class)
    fail(MPI_ERR_ARG, "errorclass %d is a code.", error_class);
  const std::lock_guard lock(added().mutex);
  added().entries[++added().last_code] = {error_class};
  added().count_code(error_class, 1);
  return added().last_code;
}

void add_error_string(int code, std::string_view string) {
  if (string.size() >= MPI_MAX_ERROR_STRING)
    fail(MPI_ERR_ARG, "string is longer than MPI_MAX_ERROR_STRING allows.");
  const std::lock_guard lock(added().mutex);
  added().at(code).text = string;
}

void remove_error(int code, bool is_class) {
  const std::lock_guard lock(added().mutex);
  const AddedErrors::Entry& entry = added().at(code);
  if ((entry.error_class == code) != is_class) {
    fail(MPI_ERR_ARG, "%d is an error %s.", code, is_class ? "code" : "class");
  }
  if (!entry.text.empty() || entry.codes > 0) {
    fail(MPI_ERR_OTHER, "error %d still has a string or codes.\nRemove those first.", code);
  }
  if (!is_class) added().count_code(entry.error_class, -1);
  added().entries.erase(code);
}

void remove_error_string(int code) {
  const std::lock_guard lock(added().mutex);
  added().at(code).text.clear();
}

int* last_used_error_code() { return &added().last_code; }

}  // namespace farside::mpi
