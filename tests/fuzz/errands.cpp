// A packet of errands, as its target runs it.
#include "transport/net/errands.hpp"

#include "tests/fuzz/harness.hpp"
#include "tests/fuzz/pool.hpp"

namespace farside::test {
namespace {

class NoRegions final : public net::ErrandRunner::Regions {
  net::RegionCard describe(SymmetricAddress /*address*/) override { return {}; }
};

}  // namespace

void fuzz(std::string_view input) {
  NoRegions regions;
  net::ErrandRunner runner(small_pool(), regions);
  is_refused([&] {
    const auto answer = runner.run(std::as_bytes(std::span(input)));
    check(!answer || answer->size() <= net::kMaxPayload, "an answer fits in a packet");
  });
}

}  // namespace farside::test
