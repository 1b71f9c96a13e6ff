#include "tests/verbs/stand_in.hpp"

#include <dlfcn.h>
#include <endian.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <random>
#include <sstream>
#include <string>

// The header wraps these in macros.
#undef ibv_query_port
#undef ibv_reg_mr
#undef ibv_reg_mr_iova

#define REAL(name) real<decltype(name)>(#name)

namespace farside::test {
namespace {

struct Adapter {
  ibv_device device;
  ibv_device* real;
  std::string kind;
  int gigabits = 0;
};

constexpr std::array<std::uint16_t, 3> kPkeys{0xffff, 0x0002, 0x8003};

/// Never destroyed, since a job ends its network after static objects have gone.
struct State {
  std::recursive_mutex mutex;
  std::list<Adapter> adapters;
  std::map<ibv_context*, const Adapter*> opened;
  verbs_context provider;  ///< With its own operations.
  std::minstd_rand random;
  std::map<const void*, long> look_ups;
  Seen seen;
};
State& state = *new State{};
thread_local std::vector<int>* chains = nullptr;

template <class Function>
Function* real(const char* name) {
  static void* const library = dlopen("libibverbs.so.1", RTLD_NOW);
  return reinterpret_cast<Function*>(dlsym(library, name));
}

long number(const char* variable) {
  const char* text = std::getenv(variable);
  return text ? std::strtol(text, nullptr, 0) : 0;
}

template <class Object>
Object* refuse(int error) {
  errno = error;
  return nullptr;
}

template <class Item>
void list(std::vector<Item>& items, const Item& item) {
  const std::lock_guard lock(state.mutex);
  if (state.seen.is_listing) items.push_back(item);
}

const Adapter* adapter_of(ibv_context* context) {
  const std::lock_guard lock(state.mutex);
  return state.opened[context];
}

bool is_infiniband(const Adapter* adapter) { return adapter && adapter->kind.starts_with("ib"); }

bool fails_look_up(const void* asker) {
  const std::lock_guard lock(state.mutex);
  const long failures = number("STAND_IN_FAILED_LOOK_UPS");
  if (failures == 0 || ++state.look_ups[asker] > failures) return false;
  ++state.seen.failed_look_ups;
  return true;
}

int query_port(ibv_context* context, std::uint8_t port, ibv_port_attr* found, std::size_t bytes) {
  const int error = state.provider.query_port(context, port, found, bytes);
  const Adapter* adapter = adapter_of(context);
  if (error != 0 || !adapter) return error;
  if (adapter->kind == "down") found->state = IBV_PORT_DOWN;
  // Lanes of 25 Gb/s.
  found->active_speed = 32;
  found->active_width = std::map<int, std::uint8_t>{{25, 1}, {100, 2}, {200, 4}}[adapter->gigabits];
  if (is_infiniband(adapter)) {
    found->link_layer = IBV_LINK_LAYER_INFINIBAND;
    found->flags |= IBV_QPF_GRH_REQUIRED;
    found->sm_lid = adapter->kind == "ib" ? 1 : 2;
    found->pkey_tbl_len = kPkeys.size();
  }
  return 0;
}

int query_device(ibv_context* context, const ibv_query_device_ex_input* input,
                 ibv_device_attr_ex* found, std::size_t bytes) {
  const int error = state.provider.query_device_ex(context, input, found, bytes);
  if (const long most = number("STAND_IN_MAX_QP")) found->orig_attr.max_qp = static_cast<int>(most);
  if (number("STAND_IN_LACKS_SRQ")) found->orig_attr.max_srq = found->orig_attr.max_srq_wr = 0;
  if (number("STAND_IN_PAGES_ON_DEMAND") && bytes >= sizeof *found) {
    found->odp_caps = {IBV_ODP_SUPPORT, {~0U, 0, 0}};
  }
  return error;
}

int post_send(ibv_qp* pair, ibv_send_wr* request, ibv_send_wr** refused) {
  int length = 0;
  for (const ibv_send_wr* link = request; link; link = link->next, ++length) {
    if ((link->send_flags & IBV_SEND_INLINE) != 0 && number("STAND_IN_LACKS_INLINE")) return EINVAL;
    if (pair->qp_type != IBV_QPT_RC) continue;
    list(state.seen.requests, *link);
    const std::lock_guard lock(state.mutex);
    if (link->opcode == IBV_WR_SEND) state.seen.sent_bytes += link->sg_list->length;
  }
  if (pair->qp_type == IBV_QPT_RC) {
    if (chains) chains->push_back(length);
  } else if (const long period = number("STAND_IN_LOST_DATAGRAMS")) {
    const std::lock_guard lock(state.mutex);
    if (static_cast<long>(state.random()) % period == 0) {
      request->wr.ud.remote_qkey ^= 1;
      ++state.seen.lost_datagrams;
    }
  }
  return state.provider.context.ops.post_send(pair, request, refused);
}

}  // namespace

Seen& seen() { return state.seen; }

void list_chains(std::vector<int>* lengths) { chains = lengths; }

#pragma GCC visibility push(default)
extern "C" {

ibv_device** ibv_get_device_list(int* num_devices) {
  ibv_device** devices = REAL(ibv_get_device_list)(num_devices);
  const char* wanted = std::getenv("STAND_IN_ADAPTERS");
  if (!wanted || !devices || !*devices) return devices;
  // The real list is kept, for its adapter's sake.
  const std::lock_guard lock(state.mutex);
  auto* made = new ibv_device* [std::strlen(wanted) + 1] {};
  int count = 0;
  std::istringstream words(wanted);
  for (std::string name; std::getline(words >> std::ws, name, ':');) {
    Adapter& adapter = state.adapters.emplace_back(Adapter{**devices, *devices, {}});
    std::getline(words, adapter.kind, ':') >> adapter.gigabits;
    adapter.device.name[name.copy(adapter.device.name, sizeof adapter.device.name - 1)] = '\0';
    made[count++] = &adapter.device;
  }
  if (num_devices) *num_devices = count;
  return made;
}

void ibv_free_device_list(ibv_device** list) {
  const std::lock_guard lock(state.mutex);
  for (const Adapter& adapter : state.adapters) {
    if (&adapter.device == *list) return delete[] list;
  }
  REAL(ibv_free_device_list)(list);
}

ibv_context* ibv_open_device(ibv_device* device) {
  const std::lock_guard lock(state.mutex);
  const Adapter* stand_in = nullptr;
  for (const Adapter& adapter : state.adapters) {
    if (&adapter.device == device) stand_in = &adapter;
  }
  ibv_context* context = REAL(ibv_open_device)(stand_in ? stand_in->real : device);
  if (!context) return nullptr;
  state.opened[context] = stand_in;
  verbs_context& operations = *verbs_get_ctx(context);
  state.provider = operations;
  operations.query_port = query_port;
  operations.query_device_ex = query_device;
  context->ops.post_send = post_send;
  return context;
}

int ibv_query_pkey(ibv_context* context, std::uint8_t port_num, int index, __be16* pkey) {
  if (!is_infiniband(adapter_of(context))) {
    return REAL(ibv_query_pkey)(context, port_num, index, pkey);
  }
  *pkey = htobe16(kPkeys.at(static_cast<std::size_t>(index)));
  return 0;
}

ibv_fork_status ibv_is_fork_initialized() {
  return number("STAND_IN_OLD_KERNEL") ? IBV_FORK_DISABLED : REAL(ibv_is_fork_initialized)();
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova,
                         unsigned access) {
  const auto most_pinned = static_cast<std::size_t>(number("STAND_IN_PAGES_ON_DEMAND"));
  const unsigned pretended = most_pinned > 0 ? IBV_ACCESS_ON_DEMAND : 0;
  if ((pretended & ~access) != 0 && length > most_pinned) return refuse<ibv_mr>(ENOMEM);
  ibv_mr* region = REAL(ibv_reg_mr_iova2)(pd, addr, length, iova, access & ~pretended);
  if (region) list(state.seen.registrations, {access, region->rkey});
  return region;
}

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, std::size_t length, int access) {
  return ibv_reg_mr_iova2(pd, addr, length, reinterpret_cast<std::uintptr_t>(addr),
                          static_cast<unsigned>(access));
}

ibv_srq* ibv_create_srq(ibv_pd* pd, ibv_srq_init_attr* srq_init_attr) {
  if (number("STAND_IN_LACKS_SRQ")) return refuse<ibv_srq>(EOPNOTSUPP);
  return REAL(ibv_create_srq)(pd, srq_init_attr);
}

ibv_ah* ibv_create_ah(ibv_pd* pd, ibv_ah_attr* attr) {
  if (fails_look_up(pd)) return refuse<ibv_ah>(ETIMEDOUT);
  list(state.seen.paths, *attr);
  return REAL(ibv_create_ah)(pd, attr);
}

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  const std::lock_guard lock(state.mutex);
  const long most = number("STAND_IN_MOST_PAIRS");
  if (most > 0 && state.seen.pairs >= most) return refuse<ibv_qp>(ENOMEM);
  ibv_qp* pair = REAL(ibv_create_qp)(pd, qp_init_attr);
  if (pair) ++state.seen.pairs;
  if (number("STAND_IN_LACKS_INLINE")) qp_init_attr->cap.max_inline_data = 0;
  if (number("STAND_IN_SHALLOW_QUEUES")) qp_init_attr->cap.max_send_wr = 8;
  return pair;
}

int ibv_destroy_qp(ibv_qp* qp) {
  const int error = REAL(ibv_destroy_qp)(qp);
  const std::lock_guard lock(state.mutex);
  if (error == 0) --state.seen.pairs;
  return error;
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  ibv_qp_attr wanted = *attr;
  const Adapter* adapter = adapter_of(qp->context);
  if ((attr_mask & IBV_QP_PKEY_INDEX) != 0) {
    list<int>(state.seen.pkey_indexes, wanted.pkey_index);
    if (is_infiniband(adapter)) wanted.pkey_index = 0;
  }
  if ((attr_mask & IBV_QP_AV) != 0) {
    if (fails_look_up(qp)) return errno = ETIMEDOUT;
    list(state.seen.paths, wanted.ah_attr);
    if (adapter && adapter->kind == "astray") wanted.dest_qp_num = 0xfffffe;
  }
  return REAL(ibv_modify_qp)(qp, &wanted, attr_mask);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace farside::test
