// What `oshinfo --test` turns into: a job that tests the machines it runs on, and gives the cures.
// It is a program of its own, so that it uses the shared library as a user's program does.
#include <sched.h>
#include <shmemx.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "runtime/job/lifecycle.hpp"
#include "tools/oshinfo/test/census.hpp"
#include "tools/oshinfo/test/operations.hpp"
#include "transport/fabric.hpp"

namespace farside::oshinfo {
namespace {

// A pair is slow beyond these multiples of the median time. The second catches a link at half rate.
constexpr double kSlowGet = 3;
constexpr double kSlowPut = 1.7;

void print(const std::string& line) {
  if (shmem_my_pe() == 0) std::puts(line.c_str());
}

std::string as_latency(double seconds) { return format("%.3f us", seconds * 1e6); }

std::string as_bandwidth(double seconds) {
  return format("%.0f MB/s", kTimedWords * sizeof(std::uint64_t) / seconds / 1e6);
}

/// Every call is collective, and PE 0 prints.
class Test {
 public:
  Test(const Job& job, Buffer buffer) : job_(job), buffer_(buffer) {
    host_name().copy(host_.data(), host_.size() - 1);
    ::sched_getaffinity(0, sizeof processors_, &processors_);
    shmem_barrier_all();
  }

  /// Returns whether all data was right.
  bool run() {
    const Ring on_node = ring_within_node(job_);
    print(format("Farside %s: %d PE%s on %d node%s", FARSIDE_VERSION, job_.size(),
                 job_.size() == 1 ? "" : "s", on_node.nodes, on_node.nodes == 1 ? "" : "s"));
    // All findings travel by short collectives.
    if (!are_collectives_right(SHMEM_TEAM_WORLD, buffer_.first(2))) {
      fatal("oshinfo", "a sum or a broadcast of one word gave wrong data.\n%s", kCureForData);
    }
    if (on_node.nodes < job_.size() || job_.size() == 1) {
      print("\nWithin a node, by shared memory:");
      test(on_node, "Look for other programs on that node, and compare its memory and its clock.");
    }
    if (on_node.nodes > 1) {
      print("\nFrom each node to the next:");
      print_lines(take_census(job_.network()->description()), "  ");
      const std::optional<int> partner = find_wrong_partner(leaders_of(job_), buffer_);
      check("A sum and a broadcast",
            partner ? "a sum or a broadcast with " + name_of(partner) : "");
      test(ring_of_nodes(job_),
           "Check the cable, and the rate and error counters of the port (ibstat, ethtool), on a "
           "host that is named twice. Look for other programs there.");
    }
    print("\nOver all PEs:");
    check("A sum and a broadcast",
          are_collectives_right(SHMEM_TEAM_WORLD, buffer_) ? "" : "a sum or a broadcast");
    review_placement(on_node);
    if (job_.network()) review_network(*job_.network());

    if (job_.size() == 1) {
      print(
          "\nThis was one PE. To test more, use a launcher: oshrun -n 4 --host a:2,b:2 oshinfo "
          "--test");
    }
    print(!is_right_ ? format("\nFAILED: data was wrong.\n  Cure: %s", kCureForData)
          : is_slow_ ? "\nPassed, but the job could be faster."
                     : "\nPassed.");
    return is_right_;
  }

 private:
  static constexpr const char* kCureForData =
      "Do not trust this job's results. Run the test without the hosts that are named, and with "
      "another "
      "--transport. If the fault stays, report it with this output.";

  static void print_lines(const std::vector<std::string>& lines, const char* indent) {
    for (const std::string& line : lines) print(indent + line);
  }

  /// `fault` is empty on a PE that has seen none. Returns whether that holds for all.
  bool check(const char* operations, const std::string& fault) {
    const std::vector<std::string> faults = take_census(fault);
    print(format("  %s: %s", operations, faults.empty() ? "right" : "WRONG"));
    print_lines(faults, "    ");
    is_right_ &= faults.empty();
    return faults.empty();
  }

  /// `finding` is empty on a PE that it does not concern.
  void report_slow(const char* heading, const std::string& finding, const char* cure) {
    const std::vector<std::string> findings = take_census(finding);
    if (findings.empty()) return;
    print(format("\nSLOW: %s", heading));
    print_lines(findings, "  ");
    print(format("  Cure: %s", cure));
    is_slow_ = true;
  }

  static std::string name_of(std::optional<int> pe) {
    if (!pe) return "an unknown PE";
    decltype(host_) host{};
    shmem_getmem(host.data(), host_.data(), host.size() - 1, *pe);
    return format("PE %d on %s", *pe, host.data());
  }

  void test(const Ring& ring, const char* cure_for_slow_pair) {
    const std::string target = name_of(ring.target);
    if (!check("Put, get and atomics", find_faults(ring, buffer_, target, name_of(ring.source))))
      return;

    std::string slowness;
    const std::optional<Times> own = measure(ring, buffer_);
    const auto compare = [&](const char* what, double Times::*kind, auto describe, double slow) {
      const std::vector<double> all =
          gather_times(ring, buffer_, own ? std::optional(*own.*kind) : std::nullopt);
      const double median = all.at((all.size() - 1) / 2);
      print(format("  %s: %s", what, describe(median).c_str()) +
            (all.size() == 1
                 ? ""
                 : format(" (median of %zu pairs; best %s, worst %s)", all.size(),
                          describe(all.front()).c_str(), describe(all.back()).c_str())));
      if (own && *own.*kind > slow * median) slowness += describe(*own.*kind) + ", ";
    };
    compare("Latency of an 8-byte get", &Times::short_get, as_latency, kSlowGet);
    compare("Bandwidth of 512 KiB puts", &Times::long_put, as_bandwidth, kSlowPut);
    report_slow("these pairs are much slower than the median.",
                slowness.empty() ? "" : slowness + "to " + target, cure_for_slow_pair);
  }

  void review_placement(const Ring& on_node) {
    report_slow(
        "there are more PEs than usable cores.",
        job_.crowded() ? format("%zu PEs on the machine, up to %d to a core", job_.machine_pes(),
                                job_.crowding())
                       : "",
        "Start fewer PEs on each host, or ask for more cores. A CPU quota or taskset counts.");

    cpu_set_t neighbours{};
    if (on_node.target && job_.size() > 1) {
      shmem_getmem(&neighbours, &processors_, sizeof neighbours, *on_node.target);
    }
    const int count = CPU_COUNT(&processors_);
    report_slow("PEs are not bound to cores of their own.",
                count > 1 && CPU_EQUAL(&processors_, &neighbours)
                    ? format("shares %d CPUs with the next PE", count)
                    : "",
                "Use oshrun --bind-to core, srun --cpu-bind=cores or mpiexec -bind-to core.");

    report_slow("PEs of one machine talk through the network.",
                job_.node().pes().size() < job_.machine_pes()
                    ? format("shares memory with %zu of the machine's %zu PEs",
                             job_.node().pes().size(), job_.machine_pes())
                    : "",
                "Unset node_size, and use --transport auto, or a pair such as shm,verbs.");
    report_slow("every call is checked in full.", job_.checks_fully() ? "check is full" : "",
                "Leave out --check, and unset FARSIDE_CHECK.");
  }

  void review_network(const Fabric& network) {
    report_slow("the network is TCP.", network.is_on_sockets() ? "uses sockets, and no RDMA" : "",
                "If the hosts have RDMA adapters, run plain oshinfo on each to see why they go "
                "unused. Otherwise name the fastest interface in UCX_NET_DEVICES or FI_TCP_IFACE.");

    // The library has raised the limit as far as it may. Root is not held to it.
    rlimit limit{};
    ::getrlimit(RLIMIT_MEMLOCK, &limit);
    report_slow(
        "the limit on locked memory is below what the heap may need.",
        !network.is_on_sockets() && ::geteuid() != 0 && limit.rlim_cur < job_.pool().heap_capacity()
            ? format("ulimit -l is %ju KiB", std::uintmax_t{limit.rlim_cur} >> 10)
            : "",
        "Set memlock to unlimited in /etc/security/limits.conf. Under Slurm, give slurmd "
        "LimitMEMLOCK=infinity, and set PropagateResourceLimitsExcept=MEMLOCK.");
  }

  // Symmetric, for the neighbours to read.
  static inline std::array<char, 256> host_;
  static inline cpu_set_t processors_;

  const Job& job_;
  Buffer buffer_;
  bool is_right_ = true;
  bool is_slow_ = false;
};

}  // namespace
}  // namespace farside::oshinfo

int main() try {
  using namespace farside;
  using namespace farside::oshinfo;
  shmem_init();
  const Job* job = nullptr;
  with_job([&](const Job* running) { job = running; });
  auto* words = static_cast<std::uint64_t*>(shmem_malloc(kBufferWords * sizeof(std::uint64_t)));
  // The measurement repeats its puts without ordering them.
  if (words) shmemx_allow_races(words, kBufferWords * sizeof(std::uint64_t));
  // If there is no room, the library has said why, and how to cure it.
  const bool has_passed = words && Test(*job, {words, kBufferWords}).run();
  // One failing PE gives the job its status, and a launcher would list each.
  const bool is_first = shmem_my_pe() == 0;
  shmem_finalize();
  return has_passed || !is_first ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  farside::fatal("oshinfo", "%s", error.what());
}
