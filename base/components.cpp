#include "base/components.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <span>
#include <vector>

#include "base/exhaustion.hpp"
#include "base/text.hpp"

// The build lists there the components that are not modules.
#define BUILT_IN(name) extern "C" const farside::ComponentLabel farside_component_##name;
#define LEFT_OUT(name, package)
#include "component_list.def"
#undef BUILT_IN
#undef LEFT_OUT

namespace farside {
namespace {

/// Where the loader looks for what `object` needs.
std::vector<std::filesystem::path> search_path_of(void* object) {
  Dl_serinfo sizes{};
  if (::dlinfo(object, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> room(sizes.dls_size / sizeof sizes + 1, sizes);
  if (::dlinfo(object, RTLD_DI_SERINFO, room.data()) != 0) return {};
  std::vector<std::filesystem::path> folders;
  for (const Dl_serpath& folder : std::span(&room[0].dls_serpath[0], sizes.dls_cnt)) {
    folders.emplace_back(folder.dls_name);
  }
  return folders;
}

/// Modules lie in a folder beside the shared library. A program that has linked the archive finds
/// them through its run path, which a sanitizer's dlopen would not search.
std::string path_of_module(const std::string& name) {
  std::string file = "libfarside-" + name + ".so";
  Dl_info own{};
  void* object = nullptr;
  ::dladdr1(reinterpret_cast<void*>(&path_of_module), &own, &object, RTLD_DL_LINKMAP);
  std::vector<std::filesystem::path> folders = search_path_of(object);
  folders.insert(folders.begin(), std::filesystem::path(own.dli_fname).parent_path() / "farside");
  for (const std::filesystem::path& folder : folders) {
    if (::access((folder / file).c_str(), F_OK) == 0) return folder / file;
  }
  return file;
}

/// A module is never unloaded: its libraries leave threads and exit handlers behind.
const ComponentLabel& load(const std::string& path) {
  void* module = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!module) {
    throw Unusable(format("its module does not load (%s).\nInstall what is missing on every node.",
                          ::dlerror()));
  }
  const std::string stem = std::filesystem::path(path).stem();
  const std::string symbol = "farside_component_" + stem.substr(stem.rfind('-') + 1);
  const auto* component = static_cast<const ComponentLabel*>(::dlsym(module, symbol.c_str()));
  if (!component || std::strcmp(component->version, FARSIDE_VERSION) != 0) {
    throw Unusable(format("%s is not a module of Farside %s.\nUse the one that was built with it.",
                          path.c_str(), FARSIDE_VERSION));
  }
  if (void* hook = ::dlsym(module, "farside_core_ran_out_of")) {
    *static_cast<void (**)(Resource)>(hook) = ran_out_of;
  }
  return *component;
}

const ComponentLabel& find(const std::string& name) {
#define BUILT_IN(known) \
  if (name == #known) return farside_component_##known;
#define LEFT_OUT(known, package)                                      \
  if (name == #known) {                                               \
    throw Unusable("it was left out of this build.\nInstall " package \
                   ", and build Farside again.");                     \
  }
#include "component_list.def"
  return load(name.starts_with('/') ? name : path_of_module(name));
}

}  // namespace
}  // namespace farside

const void* farside_find_component(const std::string& name, std::string_view kind) {
  using namespace farside;
  const ComponentLabel& label = find(name);
  if (label.kind != kind) {
    throw Unusable(format("it is a %s component.\nRun oshinfo to see the others.", label.kind));
  }
  return label.entries;
}
