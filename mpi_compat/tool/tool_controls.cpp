// MPI_T's control variables. A handle is the number of its setting, from 1.
#include <cstring>
#include <string>

#include "base/settings.hpp"
#include "memheap/rdma_pool.hpp"
#include "mpi_compat/tool/tool_interface.hpp"
#include "runtime/job/lifecycle.hpp"

namespace farside::mpi::tool {
namespace {

constexpr int kTextBytes = 1024;
constexpr std::array<const char*, 3> kAtomicsNames{"auto", "nic", "cpu"};

MPI_T_enum atomics_enumeration() { return from_int<MPI_T_enum>(1); }

/// A setting's value as MPI_T shows it. One that is unset is 0.
struct Number {
  MPI_Datatype type;
  unsigned long long value = 0;
  MPI_T_enum enumeration = MPI_T_ENUM_NULL;
};
Number number_from(bool flag) { return {MPI_INT, flag}; }
Number number_from(unsigned count) { return {MPI_UNSIGNED, count}; }
Number number_from(std::size_t bytes) { return {MPI_UNSIGNED_LONG_LONG, bytes}; }
Number number_from(std::optional<std::size_t> bytes) { return number_from(bytes.value_or(0)); }
Number number_from(AtomicsChoice choice) {
  return {MPI_INT, static_cast<unsigned>(choice), atomics_enumeration()};
}
Number number_from(const std::string& /*text*/) { return {MPI_CHAR}; }
Number number_from(std::optional<bool> /*flag*/) { return {MPI_CHAR}; }
Number number_from(RaceReports /*reports*/) { return {MPI_CHAR}; }
Number number_from(CheckLevel /*level*/) { return {MPI_CHAR}; }
Number number_from(const TransportChoice& /*choice*/) { return {MPI_CHAR}; }

Number number_of_setting(const Setting& setting) {
  Settings values;
  if (!setting.read(setting.present_text(), values)) throw Error(MPI_T_ERR_INVALID, "");
#define SETTING(its_name, ...) \
  if (setting.name == #its_name) return number_from(values.its_name);
#include "base/settings.def"
#undef SETTING
  __builtin_unreachable();
}

template <class T>
T load(const void* value) {
  T loaded{};
  std::memcpy(&loaded, value, sizeof loaded);
  return loaded;
}

std::string text_from(const Setting& setting, const void* value) {
  const Number present = number_of_setting(setting);
  if (present.type == MPI_CHAR) return static_cast<const char*>(value);
  if (present.type == MPI_UNSIGNED_LONG_LONG) {
    const auto bytes = load<unsigned long long>(value);
    return bytes == 0 && setting.default_text.empty() ? "" : std::to_string(bytes);
  }
  const auto number = load<unsigned>(value);
  if (present.enumeration) return number < kAtomicsNames.size() ? kAtomicsNames[number] : "";
  return std::to_string(number);
}

bool may_change_while_running(const Setting& setting) {
  return setting.name.starts_with("mpool_rdma_rcache_") || setting.name == "leave_pinned";
}

const Setting& setting_at(Count index, int error) {
  if (index < 0 || index >= std::ssize(all_settings())) throw Error(error, "");
  return all_settings()[static_cast<std::size_t>(index)];
}
const Setting& setting_of(MPI_T_cvar_handle handle) {
  return setting_at(static_cast<Count>(number_of(handle)) - 1, MPI_T_ERR_INVALID_HANDLE);
}

}  // namespace

void enumeration_info(MPI_T_enum enumeration, int* count, TextPlace name) {
  if (enumeration != atomics_enumeration()) refuse(MPI_T_ERR_INVALID_HANDLE);
  const auto lock = require_initialized();
  give(count, kAtomicsNames.size());
  name.give("atomics");
}

void enumeration_item(MPI_T_enum enumeration, int index, int* value, TextPlace name) {
  enumeration_info(enumeration, nullptr, {});
  if (index < 0 || index >= std::ssize(kAtomicsNames)) refuse(MPI_T_ERR_INVALID_INDEX);
  give(value, index);
  name.give(kAtomicsNames[static_cast<std::size_t>(index)]);
}

int control_count() { return require_initialized(), static_cast<int>(all_settings().size()); }

int find_control(const char* name) {
  const auto found = std::ranges::find(all_settings(), text({name, "name"}), &Setting::name);
  if (found == all_settings().end()) refuse(MPI_T_ERR_INVALID_NAME);
  return require_initialized(), static_cast<int>(found - all_settings().begin());
}

void control_info(int index, const VariablePlaces& places, int* scope) {
  const auto lock = require_initialized();
  const Setting& setting = setting_at(index, MPI_T_ERR_INVALID_INDEX);
  const Number number = number_of_setting(setting);
  places.give(setting.name, setting.help, number.type, number.enumeration);
  give(scope, may_change_while_running(setting) ? MPI_T_SCOPE_LOCAL : MPI_T_SCOPE_ALL_EQ);
}

MPI_T_cvar_handle open_control(int index, int& count) {
  const auto lock = require_initialized();
  count = number_of_setting(setting_at(index, MPI_T_ERR_INVALID_INDEX)).type == MPI_CHAR
              ? kTextBytes
              : 1;
  return from_int<MPI_T_cvar_handle>(index + 1);
}

void close_control(MPI_T_cvar_handle& handle) {
  const auto lock = require_initialized();
  setting_of(handle);
  handle = MPI_T_CVAR_HANDLE_NULL;
}

void read_control(MPI_T_cvar_handle handle, void* value) {
  const auto lock = require_initialized();
  const Number number = number_of_setting(setting_of(handle));
  char* dest = &out(Named{static_cast<char*>(value), "buf"});
  const auto narrow = static_cast<unsigned>(number.value);
  if (number.type == MPI_CHAR) {
    copy_text(setting_of(handle).present_text(), dest, kTextBytes);
  } else if (number.type == MPI_UNSIGNED_LONG_LONG) {
    std::memcpy(dest, &number.value, sizeof number.value);
  } else {
    std::memcpy(dest, &narrow, sizeof narrow);
  }
}

void write_control(MPI_T_cvar_handle handle, const void* value) {
  const auto lock = require_initialized();
  const Setting& setting = setting_of(handle);
  const std::string text = text_from(setting, &out(Named{static_cast<const char*>(value), "buf"}));
  with_job([&](Job* job) {
    if (job && !may_change_while_running(setting)) throw Error(MPI_T_ERR_CVAR_SET_NOT_NOW, "");
    if (!setting.accepts(text)) throw Error(MPI_T_ERR_INVALID, "");
    setting.override_with(text);
    if (RdmaPool* pool = job ? job->rdma_pool() : nullptr) {
      pool->cache().set_limits(cache_limits(Settings::from_environment("MPI_T_cvar_write")));
    }
  });
}

}  // namespace farside::mpi::tool
