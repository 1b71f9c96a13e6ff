#include "tools/oshrun/profile.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <vector>

#include "base/text.hpp"
#include "tools/oshrun/system.hpp"
#include "tools/profiler/page.hpp"

namespace farside::oshrun {
namespace {

namespace fs = std::filesystem;

void prepend(const char* variable, const std::string& entry) {
  const char* rest = std::getenv(variable);
  ::setenv(variable, (rest && *rest ? entry + ':' + rest : entry).c_str(), 1);
}

std::vector<profiler::Record> read_records(const std::string& folder) {
  std::vector<profiler::Record> records;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.extension() != profiler::kRecordExtension) continue;
    std::ifstream file(path);
    if (auto record = profiler::Record::read(file)) records.push_back(std::move(*record));
  }
  return records;
}

}  // namespace

Profile::Profile(const std::string& program, const std::string& page)
    : program_(fs::path(program).filename()),
      page_(page.empty() ? program_ + "-profile.html" : page),
      folder_(fs::absolute(page_).parent_path() / ".farside-profile-XXXXXX") {
  // Now, and not after a long job.
  const bool is_folder = fs::is_directory(page_);
  if (is_folder || (fs::exists(page_) && ::access(page_.c_str(), W_OK) != 0) ||
      !::mkdtemp(folder_.data())) {
    refuse(format("cannot write the profile to '%s': %s", page_.c_str(),
                  std::strerror(is_folder ? EISDIR : errno)),
           "Name another file with --profile-page");
  }
  ::setenv(profiler::kFolderVariable, folder_.c_str(), 1);
}

Profile::~Profile() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

bool Profile::report() const {
  const std::vector<profiler::Record> records = read_records(folder_);
  if (records.empty()) {
    std::fputs(
        "oshrun: there is no profile, since no PE has left a record.\n"
        "  A PE must initialize the shared library, and must not be killed. A program that is "
        "linked with -static or -static-farside cannot be profiled.\n",
        stderr);
    return true;
  }
  const profiler::Summary summary(program_, records);
  std::fputs(as_text(summary).c_str(), stderr);

  std::ofstream file(page_);
  file << as_page(summary);
  file.close();
  if (!file) {
    std::fprintf(stderr, "oshrun: cannot write '%s': %s.\n", page_.c_str(), std::strerror(errno));
    return false;
  }
  std::fprintf(stderr, "oshrun: the traffic between the PEs is shown in %s\n", page_.c_str());
  return true;
}

void preload_profiler() {
  if (!std::getenv(profiler::kFolderVariable)) return;
  // LD_PRELOAD cannot hold a path with a blank in it.
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  prepend("LD_LIBRARY_PATH", prefix / "lib" / "farside");
  prepend("LD_PRELOAD", "libfarside-profile.so");
  // AddressSanitizer wants to be loaded first, but the profiler replaces nothing of its.
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
}

}  // namespace farside::oshrun
