// Groups, communicators and what hangs on them: attributes, info, topologies and error handlers.
#include <algorithm>

#include "tests/mpi/suite.hpp"

namespace farside::test {
namespace {

Ints joined(Ints first, const Ints& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

MPI_Group group_of(const Ints& list) {
  const Group world = ask(MPI_Comm_group, MPI_COMM_WORLD);
  return ask(MPI_Group_incl, world, static_cast<int>(list.size()), list.data());
}

Ints my_half() { return sequence(me() % 2, ranks(), 2); }
Ints other_half() { return sequence(1 - me() % 2, ranks(), 2); }
Ints backward() { return sequence(last(), -1, -1); }

/// Collective. Traffic shows that `comm` has these members, or these in its remote group. Frees it.
void expect_peers(MPI_Comm comm, const Ints& peers) {
  const Comm owner = comm;
  const bool inter = ask(MPI_Comm_test_inter, comm);
  EXPECT_EQ(inter ? members(Group(ask(MPI_Comm_remote_group, comm))) : members(comm), peers);
  EXPECT_EQ(members(comm).at(rank_in(comm)), me());
  const Ints mine(peers.size(), me());
  Ints heard(peers.size());
  MPI_Alltoall(mine.data(), 1, MPI_INT, heard.data(), 1, MPI_INT, comm);
  EXPECT_EQ(heard, peers);
}

TEST(Groups, SetOperationsKeepTheOrderOfTheFirstGroup) {
  const Ints evens = sequence(0, ranks(), 2), odds = sequence(1, ranks(), 2);
  const Ints evens_backward(evens.rbegin(), evens.rend()),
      odds_backward(odds.rbegin(), odds.rend());
  const Group world = ask(MPI_Comm_group, MPI_COMM_WORLD);
  const Group even = group_of(evens), reversed = group_of(backward());
  int even_range[][3] = {{0, last(), 2}}, backward_range[][3] = {{last(), 0, -1}};
  std::pair<MPI_Group, Ints> cases[] = {
      {ask(MPI_Group_union, even, reversed), joined(evens, odds_backward)},
      {ask(MPI_Group_intersection, reversed, even), evens_backward},
      {ask(MPI_Group_difference, reversed, even), odds_backward},
      {ask(MPI_Group_difference, even, world), {}},
      {ask(MPI_Group_excl, reversed, 1, Ints{0}.data()), sequence(last() - 1, -1, -1)},
      {ask(MPI_Group_range_incl, world, 1, backward_range), backward()},
      {ask(MPI_Group_range_excl, world, 1, even_range), odds}};
  for (auto& [group, expected] : cases) {
    EXPECT_EQ(members(group), expected);
    const auto place = std::find(expected.begin(), expected.end(), me());
    EXPECT_EQ(ask(MPI_Group_rank, group),
              place == expected.end() ? long{MPI_UNDEFINED} : place - expected.begin());
    EXPECT_EQ(ask(MPI_Group_compare, group, MPI_GROUP_EMPTY) == MPI_IDENT, expected.empty());
    MPI_Group_free(&group);
  }
  EXPECT_EQ(ask(MPI_Group_compare, world, reversed), ranks() > 1 ? MPI_SIMILAR : MPI_IDENT);
  EXPECT_EQ(ask(MPI_Group_translate_ranks, world, 1, Ints{me()}.data(), even),
            me() % 2 == 0 ? me() / 2 : MPI_UNDEFINED);
}

TEST(Communicators, EveryConstructorGivesTheRightMembers) {
  const Ints everyone = sequence(0, ranks());
  const Group half = group_of(my_half()), reversed = group_of(backward());
  expect_peers(ask(MPI_Comm_dup, MPI_COMM_SELF), {me()});
  expect_peers(ask(MPI_Comm_dup_with_info, MPI_COMM_WORLD, MPI_INFO_NULL), everyone);
  expect_peers(ask(MPI_Comm_split, MPI_COMM_WORLD, me() % 2 * 1000, 7), my_half());
  expect_peers(ask(MPI_Comm_split, MPI_COMM_WORLD, 0, -me()), backward());
  expect_peers(ask(MPI_Comm_create, MPI_COMM_WORLD, reversed), backward());
  expect_peers(ask(MPI_Comm_create, MPI_COMM_WORLD, half), my_half());
  if (me() % 2 == 0) expect_peers(ask(MPI_Comm_create_group, MPI_COMM_WORLD, half, 3), my_half());

  MPI_Comm first, second;
  Requests pending{ask(MPI_Comm_idup, MPI_COMM_WORLD, &first),
                   ask(MPI_Comm_idup_with_info, MPI_COMM_WORLD, MPI_INFO_NULL, &second)};
  wait_all(pending);
  expect_peers(second, everyone);
  expect_peers(first, everyone);

  MPI_Comm node =
      ask(MPI_Comm_split_type, MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -me(), MPI_INFO_NULL);
  const Ints neighbours = members(node);
  EXPECT_TRUE(std::is_sorted(neighbours.rbegin(), neighbours.rend()));
  expect_peers(node, neighbours);
}

TEST(Communicators, ARankThatIsLeftOutGetsNull) {
  MPI_Comm rest = ask(MPI_Comm_split, MPI_COMM_WORLD, me() == 0 ? MPI_UNDEFINED : 1, 0);
  EXPECT_EQ(rest == MPI_COMM_NULL, me() == 0);
  if (me() != 0) expect_peers(rest, sequence(1, ranks()));
  EXPECT_EQ(ask(MPI_Comm_create, MPI_COMM_WORLD, MPI_GROUP_EMPTY), MPI_COMM_NULL);
}

TEST(Communicators, TheyCanBeComparedAndNamed) {
  const Comm copy = ask(MPI_Comm_dup, MPI_COMM_WORLD);
  const Comm reversed = ask(MPI_Comm_split, MPI_COMM_WORLD, 0, -me());
  const auto with_world = [](MPI_Comm comm) { return ask(MPI_Comm_compare, MPI_COMM_WORLD, comm); };
  EXPECT_EQ(with_world(MPI_COMM_WORLD), MPI_IDENT);
  EXPECT_EQ(with_world(copy), MPI_CONGRUENT);
  EXPECT_EQ(with_world(reversed), ranks() > 1 ? MPI_SIMILAR : MPI_CONGRUENT);
  EXPECT_EQ(with_world(MPI_COMM_SELF), ranks() > 1 ? MPI_UNEQUAL : MPI_CONGRUENT);

  const auto name_of = [](MPI_Comm comm) {
    char name[MPI_MAX_OBJECT_NAME];
    return std::string(name, ask(MPI_Comm_get_name, comm, name));
  };
  MPI_Comm_set_name(copy, "mine");
  EXPECT_EQ(name_of(MPI_COMM_WORLD) + "," + name_of(copy) + "," + name_of(reversed),
            "MPI_COMM_WORLD,mine,");
  EXPECT_EQ(name_of(MPI_COMM_NULL), "MPI_COMM_NULL");
  EXPECT_EQ(MPI_Comm_fromint(MPI_Comm_toint(copy)), MPI_Comm{copy});
}

TEST(InterCommunicators, TheyCarryMessagesAndMakeOthers) {
  if (ranks() == 1) GTEST_SKIP();
  const Comm inter = even_to_odd();
  const int mine = me();
  MPI_Request send = ask(MPI_Isend, &mine, 1, MPI_INT, 0, 0, inter);
  for (std::size_t i = 0; rank_in(inter) == 0 && i < other_half().size(); ++i) {
    int sender = -1;
    const MPI_Status status = ask(MPI_Recv, &sender, 1, MPI_INT, MPI_ANY_SOURCE, 0, inter);
    EXPECT_EQ(sender, other_half().at(status.MPI_SOURCE));
  }
  wait(send);

  const Ints others = other_half();
  expect_peers(ask(MPI_Comm_dup, inter), others);
  expect_peers(ask(MPI_Comm_split, inter, 0, -me()), Ints(others.rbegin(), others.rend()));
  expect_peers(ask(MPI_Intercomm_merge, inter, me() % 2 == 0),
               joined(sequence(1, ranks(), 2), sequence(0, ranks(), 2)));
  MPI_Comm leaders = ask(MPI_Comm_create, inter, Group(group_of({me() % 2})));
  EXPECT_EQ(leaders != MPI_COMM_NULL, me() < 2);
  if (me() < 2) expect_peers(leaders, {1 - me()});
}

template <class Handle>
int copy_next(Handle, int /*key*/, void* /*state*/, void* value, void* copy, int* copied) {
  *static_cast<int**>(copy) = static_cast<int*>(value) + 1;
  *copied = 1;
  return MPI_SUCCESS;
}

template <class Handle>
int note_deletion(Handle, int /*key*/, void* value, void* log) {
  static_cast<Ints*>(log)->push_back(*static_cast<int*>(value));
  return MPI_SUCCESS;
}

TEST(Attributes, CallbacksSeeEveryCopyAndDeletion) {
  const auto check = [](auto parent, auto duplicate, auto release, auto create_key, auto free_key,
                        auto set, auto get, auto erase, auto copy_as_is, auto copy_nothing) {
    using Handle = decltype(parent);
    int values[] = {10, 11, 12, 13};
    const auto value_of = [&](Handle object, int key) {
      int* value = nullptr;
      return ask(get, object, key, &value) ? *value : -1;
    };
    Ints deleted;
    int keys[3];
    create_key(copy_next<Handle>, note_deletion<Handle>, &keys[0], &deleted);
    create_key(copy_as_is, note_deletion<Handle>, &keys[1], &deleted);
    create_key(copy_nothing, note_deletion<Handle>, &keys[2], &deleted);
    Handle original = ask(duplicate, parent);
    for (const int key : keys) set(original, key, &values[0]);
    set(original, keys[0], &values[2]);
    EXPECT_EQ(deleted, Ints{10});

    Handle copy = ask(duplicate, original);
    EXPECT_EQ((Ints{value_of(copy, keys[0]), value_of(copy, keys[1]), value_of(copy, keys[2])}),
              (Ints{13, 10, -1}));
    erase(copy, keys[1]);
    EXPECT_EQ(value_of(copy, keys[1]), -1);
    for (int& key : keys) free_key(&key);
    EXPECT_EQ(keys[0], MPI_KEYVAL_INVALID);
    release(&copy);
    EXPECT_EQ(deleted, (Ints{10, 10, 13}));
    release(&original);
    EXPECT_EQ(deleted.size(), 6U);
  };
  check(MPI_COMM_SELF, MPI_Comm_dup, MPI_Comm_free, MPI_Comm_create_keyval, MPI_Comm_free_keyval,
        MPI_Comm_set_attr, MPI_Comm_get_attr, MPI_Comm_delete_attr, MPI_COMM_DUP_FN,
        MPI_COMM_NULL_COPY_FN);
  check(MPI_INT, MPI_Type_dup, MPI_Type_free, MPI_Type_create_keyval, MPI_Type_free_keyval,
        MPI_Type_set_attr, MPI_Type_get_attr, MPI_Type_delete_attr, MPI_TYPE_DUP_FN,
        MPI_TYPE_NULL_COPY_FN);
}

std::string value_in(MPI_Info info, const char* key, int room = MPI_MAX_INFO_VAL) {
  std::string value(room, '?');
  return ask(MPI_Info_get_string, info, key, &room, value.data()) ? value.c_str() : "(none)";
}

TEST(Attributes, ThoseOfATypeEndWithItThoughAReductionStillUsesIt) {
  int deletions = 0;
  const auto count = [](MPI_Datatype, int, void*, void* total) {
    return ++*static_cast<int*>(total), int{MPI_SUCCESS};
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, count, &key, &deletions);
  MPI_Datatype type = ask(MPI_Type_dup, MPI_INT);
  MPI_Type_set_attr(type, key, nullptr);
  const Op op = ask(
      MPI_Op_create, [](void*, void*, int*, MPI_Datatype*) {}, 1);
  int value = 0;
  MPI_Request request =
      ask(MPI_Allreduce_init, MPI_IN_PLACE, &value, 1, type, op, MPI_COMM_WORLD, MPI_INFO_NULL);
  MPI_Type_free(&type);
  MPI_Request_free(&request);
  MPI_Type_free_keyval(&key);
  EXPECT_EQ(deletions, 1);
}

TEST(Attributes, AKeyThatIsFreedTwiceLivesWhileAValueHasIt) {
  static int deletions;
  deletions = 0;
  const auto free_own_key = [](MPI_Comm, int key, void*, void*) {
    ++deletions;
    return MPI_Comm_free_keyval(&key);
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_own_key, &key, nullptr);
  {
    const Comm first = ask(MPI_Comm_dup, MPI_COMM_SELF), second = ask(MPI_Comm_dup, MPI_COMM_SELF);
    MPI_Comm_set_attr(first, key, nullptr);
    MPI_Comm_set_attr(second, key, nullptr);
    MPI_Comm_free_keyval(&key);
  }
  EXPECT_EQ(deletions, 2);
}

TEST(InfoObjects, TheyKeepTheLastValueOfEachKeyAndCopiesAreApart) {
  const Info info = ask(MPI_Info_create);
  MPI_Info_set(info, "colour", "red");
  MPI_Info_set(info, "shape", "round");
  MPI_Info_set(info, "colour", "yellow");
  const Info copy = ask(MPI_Info_dup, info);
  MPI_Info_delete(info, "colour");
  EXPECT_EQ(value_in(info, "colour"), "(none)");
  EXPECT_EQ(value_in(copy, "colour"), "yellow");
  EXPECT_EQ(value_in(copy, "colour", 4), "yel");
  int needed = 0;
  EXPECT_TRUE(ask(MPI_Info_get_string, copy, "shape", &needed, nullptr));
  EXPECT_EQ(needed, 6);
  EXPECT_EQ((Ints{ask(MPI_Info_get_nkeys, info), ask(MPI_Info_get_nkeys, copy)}), (Ints{1, 2}));
  char key[MPI_MAX_INFO_KEY];
  MPI_Info_get_nthkey(info, 0, key);
  EXPECT_STREQ(key, "shape");
  const NotedErrors errors;
  EXPECT_EQ(errors.raised(MPI_Info_delete(info, "colour")), MPI_ERR_INFO_NOKEY);
}

TEST(Environment, ItNamesItsVersionsAndItsClockGoesOn) {
  int major = 0;
  EXPECT_EQ(ask(MPI_Get_version, &major), MPI_SUBVERSION);
  EXPECT_EQ(major, MPI_VERSION);
  EXPECT_EQ(ask(MPI_Abi_get_version, &major), MPI_ABI_SUBVERSION);
  EXPECT_EQ(major, MPI_ABI_VERSION);
  EXPECT_EQ(value_in(Info(ask(MPI_Abi_get_info)), "mpi_count_size"), "8");
  char name[MPI_MAX_PROCESSOR_NAME] = "";
  const std::size_t length = ask(MPI_Get_processor_name, name);
  EXPECT_TRUE(length > 0 && length == std::strlen(name));
  const double before = MPI_Wtime();
  dawdle();
  EXPECT_GT(MPI_Wtime(), before);
  EXPECT_GT(MPI_Wtick(), 0);
}

TEST(Topologies, DimensionsAreAsEvenAsCanBe) {
  const std::tuple<int, Ints, Ints> cases[] = {{12, {0, 0}, {4, 3}},
                                               {7, {0, 0}, {7, 1}},
                                               {72, {0, 0}, {9, 8}},
                                               {60, {0, 0, 0}, {5, 4, 3}},
                                               {24, {0, 2, 0}, {4, 2, 3}}};
  for (auto [nodes, sizes, expected] : cases) {
    MPI_Dims_create(nodes, static_cast<int>(sizes.size()), sizes.data());
    EXPECT_EQ(sizes, expected);
  }
}

TEST(Topologies, AGridNumbersItsRanksByRows) {
  const int columns = std::min(ranks(), 2), rows = ranks() / columns;
  const Ints sizes{rows, columns}, periodic{1, 0}, place{me() / columns, me() % columns};
  MPI_Comm made = ask(MPI_Cart_create, MPI_COMM_WORLD, 2, sizes.data(), periodic.data(), false);
  ASSERT_EQ(made == MPI_COMM_NULL, me() >= rows * columns);
  if (made == MPI_COMM_NULL) return;
  const Comm grid = ask(MPI_Comm_dup, Comm(made));
  EXPECT_EQ(ask(MPI_Topo_test, grid), MPI_CART);
  EXPECT_EQ(ask(MPI_Topo_test, MPI_COMM_WORLD), MPI_UNDEFINED);
  EXPECT_EQ(ask(MPI_Cartdim_get, grid), 2);
  Ints got(8);
  MPI_Cart_get(grid, 2, &got[0], &got[2], &got[4]);
  MPI_Cart_coords(grid, me(), 2, &got[6]);
  EXPECT_EQ(got, joined(joined(sizes, periodic), joined(place, place)));
  EXPECT_EQ(ask(MPI_Cart_rank, grid, Ints{place[0] - rows, place[1]}.data()), me());

  int source = -1;
  EXPECT_EQ(ask(MPI_Cart_shift, grid, 0, 1, &source), (me() + columns) % (rows * columns));
  EXPECT_EQ(ask(MPI_Cart_shift, grid, 1, -1, &source), place[1] == 1 ? me() - 1 : MPI_PROC_NULL);
  EXPECT_EQ(source, place[1] + 1 < columns ? me() + 1 : MPI_PROC_NULL);
  MPI_Comm column = ask(MPI_Cart_sub, grid, Ints{1, 0}.data());
  EXPECT_EQ(ask(MPI_Cartdim_get, column), 1);
  expect_peers(column, sequence(place[1], rows * columns, columns));
}

TEST(Topologies, AGraphGivesBackItsEdges) {
  const Ints ends = sequence(1, ranks() + 1), edges = backward();
  const Comm graph = ask(MPI_Graph_create, MPI_COMM_WORLD, ranks(), ends.data(), edges.data(), 0);
  EXPECT_EQ(ask(MPI_Topo_test, graph), MPI_GRAPH);
  int nodes = 0;
  EXPECT_EQ(ask(MPI_Graphdims_get, graph, &nodes), ranks());
  Ints got(2 * nodes);
  MPI_Graph_get(graph, nodes, nodes, &got[0], &got[nodes]);
  EXPECT_EQ(got, joined(ends, edges));
  EXPECT_EQ(ask(MPI_Graph_neighbors_count, graph, me()), 1);
  EXPECT_EQ(ask(MPI_Graph_neighbors, graph, me(), 1), last() - me());
}

TEST(Topologies, EdgesThatOneRankNamesReachTheirEnds) {
  const Ints sources = sequence(0, ranks()), degrees(ranks(), 1);
  const Ints dests = joined(sequence(1, ranks()), {0}), weights = sequence(10, 10 + ranks());
  const Comm ring =
      ask(MPI_Dist_graph_create, MPI_COMM_WORLD, me() == last() ? ranks() : 0, sources.data(),
          degrees.data(), dests.data(), weights.data(), MPI_INFO_NULL, 0);
  EXPECT_EQ(ask(MPI_Topo_test, ring), MPI_DIST_GRAPH);
  Ints got(6);
  EXPECT_TRUE(ask(MPI_Dist_graph_neighbors_count, ring, &got[0], &got[1]));
  MPI_Dist_graph_neighbors(ring, 1, &got[2], &got[3], 1, &got[4], &got[5]);
  EXPECT_EQ(got, (Ints{1, 1, previous(), 10 + previous(), next(), 10 + me()}));
}

TEST(Errors, AWrongArgumentGivesItsClassThroughTheHandler) {
  const NotedErrors errors;
  MPI_Comm world = MPI_COMM_WORLD;
  int word = 0, other = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Datatype type = MPI_INT;
  MPI_Group group = MPI_GROUP_NULL;
  const Datatype uncommitted = ask(MPI_Type_contiguous, 1, MPI_INT);
  const Group everyone = ask(MPI_Comm_group, world);
  EXPECT_RAISES(MPI_ERR_RANK, MPI_Send(&word, 1, MPI_INT, ranks(), 0, world));
  EXPECT_RAISES(MPI_ERR_RANK, MPI_Send(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, world));
  EXPECT_RAISES(MPI_ERR_RANK, MPI_Irecv(&word, 1, MPI_INT, -77, 0, world, &request));
  EXPECT_RAISES(MPI_ERR_RANK, MPI_Group_incl(everyone, 1, Ints{ranks()}.data(), &group));
  EXPECT_RAISES(MPI_ERR_ROOT, MPI_Bcast(&word, 1, MPI_INT, ranks(), world));
  EXPECT_RAISES(MPI_ERR_TAG, MPI_Isend(&word, 1, MPI_INT, 0, MPI_ANY_TAG, world, &request));
  EXPECT_RAISES(MPI_ERR_TAG, MPI_Iprobe(0, -77, world, &word, MPI_STATUS_IGNORE));
  EXPECT_RAISES(MPI_ERR_COUNT, MPI_Send(&word, -1, MPI_INT, 0, 0, world));
  EXPECT_RAISES(MPI_ERR_COUNT, MPI_Allreduce_c(&word, &other, -1, MPI_INT, MPI_SUM, world));
  EXPECT_RAISES(MPI_ERR_COUNT, MPI_Type_contiguous(-1, MPI_INT, &type));
  EXPECT_RAISES(MPI_ERR_TYPE, MPI_Send(&word, 1, MPI_DATATYPE_NULL, 0, 0, world));
  EXPECT_RAISES(MPI_ERR_TYPE, MPI_Send(&word, 1, uncommitted, 0, 0, world));
  EXPECT_RAISES(MPI_ERR_TYPE, MPI_Type_free(&(type = MPI_INT)));
  EXPECT_RAISES(MPI_ERR_BUFFER, MPI_Send(nullptr, 1, MPI_INT, 0, 0, world));
  EXPECT_RAISES(MPI_ERR_BUFFER, MPI_Bsend(&word, 1, MPI_INT, 0, 0, world));
  EXPECT_RAISES(MPI_ERR_OP, MPI_Allreduce(&word, &other, 1, MPI_INT, MPI_OP_NULL, world));
  EXPECT_RAISES(MPI_ERR_OP, MPI_Allreduce(&word, &other, 1, MPI_FLOAT, MPI_BAND, world));
  EXPECT_RAISES(MPI_ERR_COMM, MPI_Barrier(MPI_COMM_NULL));
  EXPECT_RAISES(MPI_ERR_COMM, MPI_Comm_remote_size(world, &word));
  EXPECT_RAISES(MPI_ERR_COMM, MPI_Comm_free(&world));
  EXPECT_RAISES(MPI_ERR_GROUP, MPI_Group_size(MPI_GROUP_NULL, &word));
  EXPECT_RAISES(MPI_ERR_REQUEST, MPI_Start(&(request = MPI_REQUEST_NULL)));
  EXPECT_RAISES(MPI_ERR_INFO, MPI_Info_set(MPI_INFO_NULL, "key", "value"));
  EXPECT_RAISES(MPI_ERR_WIN, MPI_Win_fence(0, MPI_WIN_NULL));
  EXPECT_RAISES(MPI_ERR_KEYVAL, MPI_Comm_set_attr(MPI_COMM_WORLD, MPI_KEYVAL_INVALID, &word));
  EXPECT_RAISES(MPI_ERR_TOPOLOGY, MPI_Cartdim_get(MPI_COMM_WORLD, &word));
}

TEST(Errors, AStaleRequestAmongManyIsRefused) {
  const NotedErrors errors;
  MPI_Request stale = ask(MPI_Recv_init, nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
  MPI_Request copy = stale;
  MPI_Request_free(&copy);
  int count = 0;
  int index = 0;
  EXPECT_RAISES(MPI_ERR_REQUEST, MPI_Waitall(1, &stale, MPI_STATUSES_IGNORE));
  EXPECT_RAISES(MPI_ERR_REQUEST, MPI_Waitany(1, &stale, &index, MPI_STATUS_IGNORE));
  EXPECT_RAISES(MPI_ERR_REQUEST, MPI_Waitsome(1, &stale, &count, &index, MPI_STATUSES_IGNORE));
}

TEST(Disconnect, DoesNotWaitForSendsOnOtherCommunicators) {
  MPI_Comm comm = ask(MPI_Comm_dup, MPI_COMM_WORLD);
  const int sent = me();
  int received = -1;
  MPI_Request request = ask(MPI_Issend, &sent, 1, MPI_INT, next(), 0, MPI_COMM_WORLD);
  MPI_Request_free(&request);
  MPI_Comm_disconnect(&comm);
  MPI_Recv(&received, 1, MPI_INT, previous(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  barrier();
  EXPECT_EQ(received, previous());
}

TEST(Errors, AFreedHandleOrOneOfAnotherKindIsRefused) {
  const NotedErrors errors;
  MPI_Comm comm = Comm(ask(MPI_Comm_dup, MPI_COMM_SELF));
  MPI_Datatype type = Datatype(ask(MPI_Type_dup, MPI_INT));
  int size = 0;
  EXPECT_RAISES(MPI_ERR_COMM, MPI_Comm_size(comm, &size));
  EXPECT_RAISES(MPI_ERR_TYPE, MPI_Type_size(type, &size));
  EXPECT_RAISES(MPI_ERR_COMM, MPI_Comm_size(reinterpret_cast<MPI_Comm>(MPI_INT), &size));
  EXPECT_RAISES(MPI_ERR_TYPE, MPI_Type_size(reinterpret_cast<MPI_Datatype>(MPI_SUM), &size));
}

TEST(Errors, ANewCommunicatorInheritsItsParentsHandler) {
  const Comm parent = ask(MPI_Comm_dup, MPI_COMM_WORLD);
  EXPECT_EQ(ask(MPI_Comm_get_errhandler, parent), MPI_ERRORS_ARE_FATAL);
  MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
  const Comm child = ask(MPI_Comm_split, parent, 0, 0);
  EXPECT_EQ(ask(MPI_Error_class, MPI_Send(nullptr, 0, MPI_INT, ranks(), 0, child)), MPI_ERR_RANK);
}

TEST(Errors, TheStringHasTheDetailOfTheLatestOneAlone) {
  const Comm comm = ask(MPI_Comm_dup, MPI_COMM_WORLD);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const auto string_has = [](int code, const char* part) {
    char text[MPI_MAX_ERROR_STRING];
    ask(MPI_Error_string, code, text);
    return std::string_view(text).find(part) != std::string_view::npos;
  };
  const int first = MPI_Send(nullptr, 0, MPI_INT, 4711, 0, comm);
  EXPECT_EQ(first, MPI_ERR_RANK);
  EXPECT_TRUE(string_has(first, "MPI_Send: dest 4711"));
  EXPECT_TRUE(string_has(MPI_Ssend(nullptr, 0, MPI_INT, 0, -815, comm), "-815"));
  EXPECT_FALSE(string_has(first, "MPI_S"));
}

TEST(Errors, AProgramCanAddItsOwn) {
  const int error_class = ask(MPI_Add_error_class), code = ask(MPI_Add_error_code, error_class);
  MPI_Add_error_string(code, "out of tea");
  char text[MPI_MAX_ERROR_STRING];
  EXPECT_EQ(ask(MPI_Error_string, code, text), 10);
  EXPECT_STREQ(text, "out of tea");
  EXPECT_GT(ask(MPI_Error_string, MPI_ERR_TRUNCATE, text), 0);
  int* last_used = nullptr;
  ASSERT_TRUE(ask(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last_used));
  EXPECT_GE(*last_used, error_class);
  {
    const NotedErrors errors;
    EXPECT_EQ(MPI_Comm_call_errhandler(MPI_COMM_WORLD, code), MPI_SUCCESS);
    EXPECT_RAISES(error_class, code);
  }
  MPI_Remove_error_string(code);
  EXPECT_EQ(ask(MPI_Error_string, code, text), 0);
  MPI_Remove_error_code(code);
  MPI_Remove_error_class(error_class);
}

}  // namespace
}  // namespace farside::test
