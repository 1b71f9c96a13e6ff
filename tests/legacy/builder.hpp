// Builds this folder's programs in each of the ways that a user may link them.
#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <iosfwd>
#include <string>
#include <vector>

#include "tests/support/command.hpp"

namespace farside::test {

Words operator+(Words left, const Words& right);

/// Where a program's copy of Farside is.
enum class Linkage { shared, archive, fully_static };

struct LinkMode {
  std::string name;
  Linkage linkage;
  Words options;
};
std::ostream& operator<<(std::ostream& stream, const LinkMode& mode);

/// A sanitizer's run time cannot be linked statically, so its build has no such modes.
std::vector<LinkMode> all_link_modes();
std::vector<LinkMode> link_modes_with(std::initializer_list<Linkage> linkages);
/// One for each linkage.
std::vector<LinkMode> basic_link_modes();

using InLinkMode = testing::TestWithParam<LinkMode>;

/// The path of a file under tests/legacy.
std::string source(const std::string& name);

/// Runs a compiler, unless the same command has run before, and returns the path of its output.
/// Throws if it fails, or prints anything.
std::string build(const Words& command, const std::string& output = "a.out");

/// A compiler that knows nothing of Farside, but has this build's sanitizers.
Words plain(const std::string& compiler);

/// The words to put before `program`, so that it runs with `library` preloaded.
Words preloading(const std::string& library, const std::string& program);

/// The job ended with `status`, and printed these lines in any order. Only a failure may say more.
void expect_job(const Outcome& outcome, int status, Words lines);

}  // namespace farside::test
