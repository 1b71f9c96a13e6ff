#include "transport/udapl/adapter.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

#include "base/text.hpp"

namespace farside::udapl {
namespace {

using net::Unusable;

/// Each that a PE accepts pins its own receive buffers.
constexpr std::size_t kMostConnections = 1024;

std::vector<std::string> adapter_names() {
  std::vector<DAT_PROVIDER_INFO> entries(256);
  std::vector<DAT_PROVIDER_INFO*> pointers;
  for (DAT_PROVIDER_INFO& entry : entries) pointers.push_back(&entry);
  DAT_COUNT found = 0;
  std::vector<std::string> names;
  if (::dat_registry_list_providers(static_cast<DAT_COUNT>(entries.size()), &found,
                                    pointers.data()) == DAT_SUCCESS) {
    for (const auto& entry : std::span(entries).first(static_cast<std::size_t>(found))) {
      names.emplace_back(entry.ia_name);
    }
  }
  return names;
}

/// A provider calls back into libdat without linking it, so its symbols must be global.
void publish_libdat() { ::dlopen("libdat2.so.2", RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL); }

std::string attribute(const DAT_PROVIDER_ATTR& provider, std::string_view name) {
  for (const DAT_NAMED_ATTR& offered : std::span<const DAT_NAMED_ATTR>(
           provider.provider_specific_attr,
           static_cast<std::size_t>(provider.num_provider_specific_attr))) {
    if (offered.name == name && offered.value) return offered.value;
  }
  return {};
}

/// iWARP breaks a connection when a send finds no receive, where InfiniBand and RoCE try again.
bool is_iwarp(const DAT_PROVIDER_ATTR& provider) {
  std::string kind;
  std::getline(std::ifstream("/sys/class/infiniband/" + attribute(provider, "DAT_IB_DEVICE_NAME") +
                             "/node_type"),
               kind);
  return kind.ends_with("RNIC");
}

/// Empty unless it is down. The providers open such a port all the same.
std::string describe_port(const DAT_PROVIDER_ATTR& provider) {
  const std::string state = attribute(provider, "DAT_IB_PORT_STATUS");
  if (state != "DOWN" && state != "INIT" && state != "ARMED") return {};
  return "port " + attribute(provider, "DAT_IB_DEVICE_NAME") + ':' +
         attribute(provider, "DAT_IB_PORT_NUMBER") + " is down";
}

DAT_RETURN query(DAT_IA_HANDLE adapter, DAT_IA_ATTR& limits, DAT_PROVIDER_ATTR& provider) {
  DAT_EVD_HANDLE asynchronous = DAT_HANDLE_NULL;
  return ::dat_ia_query(adapter, &asynchronous, DAT_IA_FIELD_ALL, &limits, DAT_PROVIDER_FIELD_ALL,
                        &provider);
}

/// The providers' threads set their own signal masks, so oshrun knows them by the name that they
/// inherit from this one meanwhile.
class LentName : Pinned {
 public:
  LentName() {
    ::pthread_getname_np(::pthread_self(), own_.data(), own_.size());
    ::pthread_setname_np(::pthread_self(), "farside-udapl");
  }
  ~LentName() { ::pthread_setname_np(::pthread_self(), own_.data()); }

 private:
  std::array<char, 16> own_{};
};

}  // namespace

std::string describe(DAT_RETURN status) {
  const char* kind = "an unknown error";
  const char* detail = "";
  ::dat_strerror(status, &kind, &detail);
  return *detail != '\0' ? std::string(kind) + ", " + detail : kind;
}

void wait_briefly(FunctionRef<bool()> is_over) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  while (!is_over() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(100us);
  }
}

void drain(DAT_EVD_HANDLE completions, std::size_t unfinished) {
  wait_briefly([&] {
    DAT_EVENT event;
    while (unfinished > 0 && ::dat_evd_dequeue(completions, &event) == DAT_SUCCESS) --unfinished;
    return unfinished == 0;
  });
}

Adapter::Adapter(net::Host& its_host) : host(its_host) {
  open(host.settings().udapl_adapter);
  DAT_PZ_HANDLE made = DAT_HANDLE_NULL;
  check(::dat_pz_create(handle(), &made), "make a protection zone");
  zone_ = Owned(made, ::dat_pz_free);
}

/// Learns the open adapter's traits, or returns why it cannot be used.
std::string Adapter::examine() {
  DAT_PROVIDER_ATTR provider = {};
  check(query(handle(), limits, provider), "query the adapter");
  if (const std::string port = describe_port(provider); !port.empty()) {
    return port + ".\nCheck the cable, and that the interface or the subnet manager is up.";
  }
  if (provider.lmr_sync_req == DAT_TRUE) {
    return traits.name +
           " is not coherent with the processor's caches.\nUse another udapl_adapter.";
  }
  if (attribute(provider, "DAT_IB_RDMA_READ") == "FALSE") {
    return traits.name + " cannot read by RDMA.\nUse another udapl_adapter.";
  }
  if (is_iwarp(provider)) {
    return traits.name + " is an iWARP adapter, which is not supported.\nUse the ucx transport.";
  }
  traits.max_transfer = std::min<std::size_t>(traits.max_transfer, limits.max_rdma_size);
  traits.has_atomics = attribute(provider, DAT_IB_ATTR_FETCH_AND_ADD) == "TRUE" &&
                       attribute(provider, DAT_IB_ATTR_CMP_AND_SWAP) == "TRUE";
  traits.max_connections = std::min(
      net::connection_limit(host, static_cast<std::size_t>(limits.max_eps)), kMostConnections);

  // This provider keeps a socket for each connection, and the usual soft limit is 1024.
  if (rlimit files{}; attribute(provider, "DAT_IB_PROVIDER_NAME") == "SCM" &&
                      ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
  return {};
}

void Adapter::open(const std::string& wanted) {
  publish_libdat();
  // Providers take their settings only from the environment. They print their errors on standard
  // output, once for each entry that is tried.
  if (!host.settings().debug) ::setenv("DAPL_DBG_TYPE", "0", 0);
  std::vector<std::string> names = adapter_names();
  if (names.empty()) {
    throw Unusable(
        "dat.conf lists no adapter.\nAdd one to /etc/dat.conf, or to the file that "
        "DAT_OVERRIDE names.");
  }
  if (!wanted.empty() && std::find(names.begin(), names.end(), wanted) == names.end()) {
    std::string all;
    for (const std::string& name : names) append_item(all, ", ", name);
    throw Unusable("udapl_adapter is '" + wanted +
                   "', and dat.conf has no such entry.\nUse one of " + all + '.');
  }
  if (!wanted.empty()) names = {wanted};

  DAT_RETURN status = DAT_SUCCESS;
  std::string first_flaw;
  const LentName for_the_threads_of_the_provider;
  for (std::string& name : names) {
    DAT_EVD_HANDLE asynchronous = DAT_HANDLE_NULL;
    DAT_IA_HANDLE opened = DAT_HANDLE_NULL;
    status = ::dat_ia_openv(name.data(), 8, &asynchronous, &opened, DAT_VERSION_MAJOR,
                            DAT_VERSION_MINOR, DAT_FALSE);
    if (status != DAT_SUCCESS) continue;
    handle_ =
        Owned(opened, [](DAT_HANDLE ia) { return ::dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG); });
    traits.name = name;
    const std::string flaw = examine();
    if (flaw.empty()) return;
    if (first_flaw.empty()) first_flaw = flaw;
    handle_.reset();
  }
  if (!first_flaw.empty()) throw Unusable(first_flaw);
  throw Unusable(
      (wanted.empty() ? "no entry of dat.conf opens" : wanted + " does not open") + " (" +
      describe(status) +
      ").\nCheck that its provider is installed, and that its interface exists and is up.");
}

void Adapter::check(DAT_RETURN status, const char* attempt) const {
  if (status == DAT_SUCCESS) return;
  host.fail(std::string("cannot ") + attempt + ": " + describe(status) +
            ".\nCheck the adapter with oshinfo, and the limits of ulimit -l and ulimit -n.");
}

void Adapter::lose(int pe, const std::string& cause) const {
  DAT_IA_ATTR unused{};
  DAT_PROVIDER_ATTR provider = {};
  query(handle(), unused, provider);
  const std::string port = describe_port(provider);
  host.lose(pe, port.empty() ? cause : port + " (" + cause + ')');
}

Owned Adapter::make_dispatcher(std::size_t events, DAT_EVD_FLAGS flags,
                               DAT_CNO_HANDLE notifier) const {
  DAT_EVD_HANDLE made = DAT_HANDLE_NULL;
  check(::dat_evd_create(handle(), static_cast<DAT_COUNT>(events), notifier, flags, &made),
        "make an event dispatcher");
  return {made, ::dat_evd_free};
}

Owned Adapter::make_endpoint(Side requests, Side receives, DAT_EVD_HANDLE connections) const {
  DAT_EP_ATTR wanted{};
  wanted.service_type = DAT_SERVICE_TYPE_RC;
  wanted.max_message_size = net::kPacketBytes;
  wanted.max_rdma_size = limits.max_rdma_size;
  wanted.request_completion_flags = DAT_COMPLETION_SUPPRESS_FLAG;
  wanted.max_request_dtos = static_cast<DAT_COUNT>(requests.depth);
  wanted.max_recv_dtos = static_cast<DAT_COUNT>(receives.depth);
  wanted.max_request_iov = wanted.max_recv_iov = 1;
  wanted.max_rdma_read_iov = wanted.max_rdma_write_iov = 1;
  wanted.max_rdma_read_in = wanted.max_rdma_read_out =
      std::min({4, limits.max_rdma_read_per_ep_in, limits.max_rdma_read_per_ep_out});
  DAT_EP_HANDLE made = DAT_HANDLE_NULL;
  check(::dat_ep_create(handle(), zone(), receives.completions, requests.completions, connections,
                        &wanted, &made),
        "make an endpoint");
  return {made, ::dat_ep_free};
}

std::string list_adapters() {
  std::string text;
  for (const std::string& name : adapter_names()) append_item(text, ", ", name);
  return text.empty() ? text : "dat.conf has " + text + '\n';
}

}  // namespace farside::udapl
