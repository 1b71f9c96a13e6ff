#include "transport/ucx/context.hpp"

#include "base/text.hpp"
#include "transport/ucx/resources.hpp"

namespace farside::ucx {
namespace {

net::Traits traits_of(const Resources& resources, const Configuration& configuration,
                      const net::Host& host) {
  const Settings& settings = host.settings();
  net::Traits traits{.name = "", .has_rdma = false};
  for (const Resource& resource : resources.usable) {
    append_item(traits.name, " ", resource.transport + '/' + resource.device);
    traits.has_events &= resource.has_events;
    traits.has_rdma |= resource.has_rdma && host.site().may_use_rdma;
    traits.has_atomics |= resource.has_atomics && host.site().may_use_rdma;
  }
  if (traits.name.empty()) traits.name = "self";
  const bool has_adapter = resources.has(Resource::Kind::adapter);
  traits.is_on_sockets = !has_adapter && resources.has(Resource::Kind::sockets);

  // UCP emulates what the adapter lacks, but more slowly than records do.
  traits.has_atomics |= traits.has_rdma && settings.atomics == AtomicsChoice::nic;
  // The protocols that are the default since 1.16 have no atomics for an endpoint that reports
  // errors, whatever the adapter.
  traits.has_atomics &= configuration.value_of("PROTO_ENABLE") == "n";

  if (!traits.has_rdma) traits.use_long_sends();
  if (!has_adapter && !resources.unused_ports.empty()) {
    traits.caveat = "UCX has no transport for the active adapter " + resources.unused_ports[0] +
                    ".\nUCX_LOG_LEVEL=debug ucx_info -d says why. Set UCX_TLS=tcp,sm,self to do "
                    "without it.";
  } else if (settings.max_connections != 0) {
    // UCP pairs the endpoints that two workers make to each other, so closing one breaks the other,
    // with whatever it was sending. And a key lasts no longer than its endpoint.
    traits.caveat =
        "max_connections has no effect on ucx, which keeps every connection.\nUse verbs, or have "
        "UCX do without connections by UCX_TLS=dc,self or ud,self.";
  }
  return traits;
}

}  // namespace

Context::Context(net::Host& its_host) : host(its_host) {
  Configuration configuration;
  // Left to guess, UCX may serve one word by the adapter for some peers and the processor for
  // others.
  configuration.set_default("ATOMIC_MODE", "device");
  // The mpool has the cache. UCX's own would return old pages after a file has been truncated.
  configuration.set_default("RCACHE_ENABLE", "n");
  const Resources resources = find_resources(configuration);
  traits = traits_of(resources, configuration, host);
  connects_workers = !resources.usable.empty();

  ucp_params_t wanted{};
  wanted.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS |
                      UCP_PARAM_FIELD_MT_WORKERS_SHARED;
  // Only together with UCP_FEATURE_TAG would waking rule out the transports that have no events.
  wanted.features = UCP_FEATURE_AM | UCP_FEATURE_RMA | UCP_FEATURE_AMO64 | UCP_FEATURE_WAKEUP;
  wanted.estimated_num_eps = static_cast<std::size_t>(host.pes());
  wanted.mt_workers_shared = 1;
  ucp_context_h context = nullptr;
  require(::ucp_init(&wanted, configuration.get(), &context), "start UCX");
  context_.reset(context);
}

void Context::check(ucs_status_t status, const char* attempt) const {
  try {
    require(status, attempt);
  } catch (const net::Unusable& failure) {
    host.fail(failure.what());
  }
}

std::string list_adapters() { return std::string("UCX ") + ::ucp_get_version_string() + '\n'; }

}  // namespace farside::ucx
