#include "transport/verbs/port.hpp"

#include <endian.h>
#include <netinet/in.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace farside::verbs {
namespace {

in6_addr address_of(const ibv_gid_entry& entry) { return std::bit_cast<in6_addr>(entry.gid); }

/// RoCE v2 crosses routers, and an IPv4 address is the likeliest to be set up on all nodes.
int merit_of(const ibv_gid_entry& entry) {
  const in6_addr address = address_of(entry);
  return (entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? 4 : 0) +
         (IN6_IS_ADDR_V4MAPPED(&address) ? 1 : 0) + (IN6_IS_ADDR_LINKLOCAL(&address) ? 0 : 1);
}

void choose_gid(ibv_context* context, Port& port, const std::string& wanted) {
  std::string valid;
  for (int index = 0; index < std::min(port.state.gid_tbl_len, 256); ++index) {
    ibv_gid_entry entry{};
    if (::ibv_query_gid_ex(context, port.number, static_cast<std::uint32_t>(index), &entry, 0)) {
      continue;
    }
    const bool is_wanted = wanted.empty() ? !port.is_ethernet() : wanted == std::to_string(index);
    if (is_wanted || valid.empty() || merit_of(entry) > merit_of(port.gid)) port.gid = entry;
    if (is_wanted) return;
    valid += ' ' + std::to_string(index);
  }
  if (valid.empty()) {
    port.flaw = port.name() + " has no GID.\nGive its interface an IP address.";
  } else if (!wanted.empty()) {
    port.flaw = "verbs_gid_index is '" + wanted + "', and " + port.name() +
                " has no such entry.\nUse one of" + valid + '.';
  }
}

/// A key's top bit marks a full member. Limited members cannot talk to each other.
void choose_pkey(ibv_context* context, Port& port, const std::string& wanted) {
  if (wanted.empty()) return;
  constexpr unsigned kFullMember = 0x8000;
  // An interface such as ib0.8001 shows its key as four hexadecimal digits.
  const int base = wanted.size() == 4 || wanted.find_first_of("xX") != wanted.npos ? 16 : 10;
  char* rest = nullptr;
  const unsigned long number = std::strtoul(wanted.c_str(), &rest, base) | kFullMember;
  std::string valid;
  for (std::uint16_t index = 0; index < port.state.pkey_tbl_len; ++index) {
    __be16 entry = 0;
    if (::ibv_query_pkey(context, port.number, index, &entry) != 0) break;
    const unsigned key = be16toh(entry);
    if (key <= kFullMember) continue;
    if (key == number && *rest == '\0') {
      port.pkey_index = index;
      return;
    }
    std::array<char, 16> text;
    std::snprintf(text.data(), text.size(), " %#x", key);
    valid += text.data();
  }
  port.flaw = "verbs_pkey is '" + wanted + "', and " + port.name() +
              " is no full member of such a partition.\n" +
              (valid.empty() ? "Check the subnet manager's partitions" : "Use one of" + valid) +
              '.';
}

bool is_wanted(const Port& port, const Settings& settings) {
  const std::string& wanted = settings.verbs_device;
  return wanted.empty() || wanted == port.device->name || wanted == port.name();
}

/// Most subnets keep the default prefix, so their managers' addresses help to tell them apart.
std::uint64_t subnet_of(const Port& port) {
  return hash_of(port.gid.gid.global.subnet_prefix, port.state.sm_lid);
}

// A survey has one bit for any active port, and above it one for each fabric at each speed. A port
// sets those of all speeds up to its own, so the highest bit that all PEs have is the best choice.
constexpr net::Fabrics kHasActivePort = 1;
constexpr std::array kSpeeds{0, 20, 40, 100, 200, 400, 800};
enum Fabric : unsigned { kRoceOnIpv6, kRoceOnIpv4, kFirstSubnet, kFabrics = 9 };
static_assert(1 + kSpeeds.size() * kFabrics <= 64);

net::Fabrics fabrics_of(const Port& port, const Settings& settings) {
  if (!port.is_active() || !port.flaw.empty() || !is_wanted(port, settings)) return 0;
  const in6_addr address = address_of(port.gid);
  net::Fabrics at_one_speed = 1 << (IN6_IS_ADDR_V4MAPPED(&address) ? kRoceOnIpv4 : kRoceOnIpv6);
  if (!port.is_ethernet()) {
    // A user who names the port knows better.
    at_one_speed = settings.verbs_device.empty()
                       ? 1 << (kFirstSubnet + subnet_of(port) % (kFabrics - kFirstSubnet))
                       : (1 << kFabrics) - (1 << kFirstSubnet);
  }
  // An interface that was given no address is not meant for use, however fast it is.
  const int gigabits = port.is_ethernet() && IN6_IS_ADDR_LINKLOCAL(&address) ? 0 : port.gigabits();
  net::Fabrics fabrics = 0;
  for (std::size_t i = 0; i < kSpeeds.size() && kSpeeds[i] <= gigabits; ++i) {
    fabrics |= at_one_speed << (1 + i * kFabrics);
  }
  return fabrics;
}

std::string names_of(const std::vector<Port>& ports) {
  std::string text;
  for (const Port& port : ports) append_item(text, ", ", port.name());
  return text;
}

std::string explain_lack(std::vector<Port> ports, const Settings& settings) {
  if (ports.empty()) {
    return "there is no InfiniBand or RoCE adapter that this user can open.\nLoad its driver, "
           "install ibverbs-providers, and check the rights on /dev/infiniband.";
  }
  const std::string all = names_of(ports);
  std::erase_if(ports, [&](const Port& port) { return !is_wanted(port, settings); });
  if (ports.empty()) {
    return "verbs_device is '" + settings.verbs_device +
           "', and there is no such adapter.\nUse one of " + all + '.';
  }
  const std::string wanted = names_of(ports);
  std::erase_if(ports, [](const Port& port) { return !port.is_active(); });
  if (ports.empty()) {
    return "port " + wanted +
           " is down.\nCheck the cable, and that the interface or the subnet manager is up.";
  }
  for (const Port& port : ports) {
    if (!port.flaw.empty()) return port.flaw;
  }
  return "not every node has an active port on the fabric of " + names_of(ports) +
         ".\nCompare the nodes with oshinfo. If their ports do reach each other, name them with "
         "verbs_device.";
}

}  // namespace

int Port::gigabits() const {
  // Both fields have one bit set. A lane's rate is in tenths.
  constexpr std::array kLanes{1, 4, 8, 12, 2, 0, 0, 0, 0};
  constexpr std::array kRates{25, 50, 100, 100, 140, 250, 500, 1000, 0};
  return kLanes[static_cast<std::size_t>(std::countr_zero(state.active_width))] *
         kRates[static_cast<std::size_t>(std::countr_zero(state.active_speed))] / 10;
}

bool Port::is_near() const {
  std::string mask;
  std::getline(std::ifstream(std::string(device->ibdev_path) + "/device/local_cpus"), mask);
  std::erase(mask, ',');
  // Room for the most processors that Linux takes, or the call fails on a large machine.
  std::array<cpu_set_t, 8192 / CPU_SETSIZE> own{};
  ::sched_getaffinity(0, sizeof own, own.data());
  for (std::size_t cpu = 0; cpu < 4 * mask.size(); ++cpu) {
    const char digit = mask[mask.size() - 1 - cpu / 4];
    const int bits = digit <= '9' ? digit - '0' : digit - 'a' + 10;
    if ((bits >> cpu % 4 & 1) != 0 && CPU_ISSET_S(cpu, sizeof own, own.data())) return true;
  }
  return false;
}

Ports::Ports(const Settings& settings) : devices(::ibv_get_device_list(nullptr)) {
  for (ibv_device** device = devices.get(); device && *device; ++device) {
    if ((*device)->transport_type != IBV_TRANSPORT_IB) continue;
    const Owned<ibv_context> context(::ibv_open_device(*device));
    ibv_device_attr limits{};
    if (!context || ::ibv_query_device(context.get(), &limits) != 0) continue;
    for (int number = 1; number <= limits.phys_port_cnt; ++number) {
      Port port{*device, static_cast<std::uint8_t>(number)};
      if (::ibv_query_port(context.get(), port.number, &port.state) != 0) continue;
      if (port.is_active()) {
        choose_gid(context.get(), port, settings.verbs_gid_index);
        choose_pkey(context.get(), port, settings.verbs_pkey);
      }
      all.push_back(port);
    }
  }
  std::ranges::sort(all, {}, &Port::name);
}

std::string Port::protocol(const Settings& settings) const {
  if (is_ethernet()) return gid.gid_type == IBV_GID_TYPE_ROCE_V2 ? "RoCE v2" : "RoCE v1";
  return "InfiniBand " + std::to_string(settings.verbs_device.empty() ? subnet_of(*this) : 0);
}

net::Fabrics survey(const Settings& settings) {
  const Ports ports(settings);
  net::Fabrics fabrics = 0;
  for (const Port& port : ports.all) {
    fabrics |= fabrics_of(port, settings) | (port.is_active() ? kHasActivePort : 0);
  }
  return fabrics;
}

std::vector<Port> ports_on(net::Fabrics common, const Ports& ports, const Settings& settings) {
  net::Fabrics own = 0;
  for (const Port& port : ports.all) own |= fabrics_of(port, settings);
  const net::Fabrics best = std::bit_floor(common & own);
  if (best == 0) throw Unusable(explain_lack(ports.all, settings));
  std::vector<Port> chosen = ports.all;
  std::erase_if(chosen, [&](const Port& port) { return (fabrics_of(port, settings) & best) == 0; });
  // Nodes may name their adapters differently, but their networks' addresses have one order.
  std::ranges::sort(chosen, {}, [](const Port& port) {
    const auto address = std::to_array(port.gid.gid.raw);
    return std::tuple(port.gigabits(), port.is_ethernet() ? address : decltype(address){},
                      port.name());
  });
  return chosen;
}

std::string list_adapters() {
  const Ports ports(Settings{});
  std::string text;
  for (const Port& port : ports.all) {
    text +=
        port.name() + (port.is_ethernet() ? ", RoCE, " : ", InfiniBand, ") +
        (port.is_active() ? "active, " + std::to_string(port.gigabits()) + " Gb/s\n" : "down\n");
  }
  return text;
}

}  // namespace farside::verbs
