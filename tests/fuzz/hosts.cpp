// Host files, and the lists that --host takes.
#include "tools/oshrun/hosts.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "tests/fuzz/harness.hpp"
#include "tools/oshrun/system.hpp"

namespace farside::test {
namespace {

using oshrun::Host;
using oshrun::HostList;

bool has_only(std::string_view text, int (*is_of_class)(int), std::string_view others) {
  return std::all_of(text.begin(), text.end(), [&](unsigned char c) {
    return is_of_class(c) || others.find(static_cast<char>(c)) != std::string_view::npos;
  });
}

void check_list(const HostList& list) {
  for (const int pes : {1, list.slots(), list.slots() + 1, oshrun::kMaxClusterPes}) {
    int dealt = 0;
    for (const Host& host : list.deal(pes)) {
      check(has_only(host.name, std::isalnum, "._-") && host.name.at(0) != '-',
            "a name is safe as a word of a command");
      check(host.slots > 0, "a host that is listed gets a PE");
      dealt += host.slots;
    }
    check(dealt == pes, "every PE gets a host");
  }

  std::string text;
  const std::vector<Host> hosts = list.deal(list.slots());
  for (const Host& host : hosts) text += format("%s:%d,", host.name.c_str(), host.slots);
  HostList again;
  again.add(text, "the list");
  check(again.deal(again.slots()) == hosts, "a list reads back as itself");
}

void read_and_check(const std::function<void(HostList&)>& read) {
  HostList list;
  try {
    read(list);
  } catch (const oshrun::Refusal& refusal) {
    return check(has_only(refusal.what(), std::isprint, "\n"), "a refusal is safe to print");
  }
  check_list(list);
}

}  // namespace

void fuzz(std::string_view input) {
  read_and_check([&](HostList& list) { list.add(input, "--host"); });

  const Descriptor file(::memfd_create("hosts", 0));
  check(::write(file.get(), input.data(), input.size()) == std::ssize(input), "the file is made");
  read_and_check([&](HostList& list) { list.add_file(format("/proc/self/fd/%d", file.get())); });
}

}  // namespace farside::test
