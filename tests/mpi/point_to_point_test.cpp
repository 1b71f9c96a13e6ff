// Sends, receives, matching and completion. Most tests send round the ring, so one rank is enough.
#include <thread>

#include "tests/mpi/suite.hpp"

namespace farside::test {
namespace {

constexpr int kSmall = 8;
constexpr int kLarge = 300'000;
constexpr int kSmallAndLarge[] = {kSmall, kLarge};

MPI_Request send_noise(int bytes, int tag, int round = 0, MPI_Comm comm = MPI_COMM_WORLD) {
  return ask(MPI_Isend, noise(me(), round), bytes, MPI_BYTE, next(), tag, comm);
}

/// Room for a message from the previous rank, and some bytes after it that must stay as they are.
struct Inbox {
  explicit Inbox(int bytes) : size(bytes), room(bytes + kGuard, kUntouched) {}

  MPI_Request post(int tag, int source = previous(), MPI_Comm comm = MPI_COMM_WORLD) {
    return ask(MPI_Irecv, room.data(), size, MPI_BYTE, source, tag, comm);
  }
  testing::AssertionResult guard_is_whole() const {
    return all_bytes_are(kUntouched, &room[size], kGuard);
  }
  testing::AssertionResult holds(int round = 0) const {
    const auto same = same_bytes(room.data(), noise(previous(), round), size);
    return same ? guard_is_whole() : same;
  }

  static constexpr int kGuard = 64;
  int size;
  Bytes room;
};

template <auto kSend>
void blocking(const void* data, int bytes, int tag) {
  kSend(data, bytes, MPI_BYTE, next(), tag, MPI_COMM_WORLD);
}

template <auto kSend>
void immediate(const void* data, int bytes, int tag) {
  wait(ask(kSend, data, bytes, MPI_BYTE, next(), tag, MPI_COMM_WORLD));
}

template <auto kSend>
void persistent(const void* data, int bytes, int tag) {
  MPI_Request request = ask(kSend, data, bytes, MPI_BYTE, next(), tag, MPI_COMM_WORLD);
  MPI_Start(&request);
  wait(request);
  MPI_Request_free(&request);
}

struct SendMode {
  const char* name;
  void (*send)(const void* data, int bytes, int tag);
};

// clang-format off
#define MODE(form, name) {#name, form<name>}, {#name "_c", form<name##_c>}
constexpr SendMode kSendModes[] = {
    MODE(blocking, MPI_Send),  MODE(immediate, MPI_Isend),  MODE(persistent, MPI_Send_init),
    MODE(blocking, MPI_Ssend), MODE(immediate, MPI_Issend), MODE(persistent, MPI_Ssend_init),
    MODE(blocking, MPI_Rsend), MODE(immediate, MPI_Irsend), MODE(persistent, MPI_Rsend_init),
    MODE(blocking, MPI_Bsend), MODE(immediate, MPI_Ibsend), MODE(persistent, MPI_Bsend_init)};
#undef MODE
// clang-format on

TEST(Send, EveryModeDeliversEmptySmallAndLargeMessages) {
  Bytes attached(kMiB);
  MPI_Buffer_attach(attached.data(), kMiB);
  int round = 0;
  for (const auto& [name, send] : kSendModes) {
    Inbox inboxes[] = {Inbox(0), Inbox(kSmall), Inbox(70'000)};
    Requests receives;
    for (int tag = 0; tag < 3; ++tag) receives.push_back(inboxes[tag].post(tag));
    barrier();  // A ready send needs its receive to be posted.
    ++round;
    for (int tag = 0; tag < 3; ++tag) send(noise(me(), round), inboxes[tag].size, tag);
    for (int tag = 0; tag < 3; ++tag) {
      EXPECT_EQ(envelope_of(wait(receives[tag])), (Envelope{previous(), tag, inboxes[tag].size}));
      EXPECT_TRUE(inboxes[tag].holds(round)) << name;
    }
  }
  void* detached = nullptr;
  EXPECT_EQ(ask(MPI_Buffer_detach, &detached), static_cast<int>(kMiB));
  EXPECT_EQ(detached, attached.data());
}

TEST(Send, ASynchronousOneWaitsForItsReceive) {
  for (const int bytes : {0, kSmall}) {
    MPI_Request send = ask(MPI_Issend, noise(me()), bytes, MPI_BYTE, next(), 0, MPI_COMM_WORLD);
    MPI_Probe(previous(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    barrier();
    int done = 1;
    MPI_Test(&send, &done, MPI_STATUS_IGNORE);
    EXPECT_FALSE(done);
    barrier();
    Inbox inbox(bytes);
    wait(inbox.post(0));
    wait(send);
    EXPECT_TRUE(inbox.holds());
  }
}

TEST(Send, ABufferedOneFreesItsSourceBeforeAnyReceive) {
  Bytes exact(kLarge + MPI_BSEND_OVERHEAD);
  const int size = static_cast<int>(exact.size());
  for (void* buffer : {static_cast<void*>(exact.data()), MPI_BUFFER_AUTOMATIC}) {
    for (const bool on_comm : {false, true}) {
      const Comm comm = ask(MPI_Comm_dup, MPI_COMM_WORLD);
      on_comm ? MPI_Comm_attach_buffer(comm, buffer, size) : MPI_Buffer_attach(buffer, size);
      for (int round = 0; round < 2; ++round) {
        Bytes source(noise(me(), round), noise(me(), round) + kLarge);
        MPI_Bsend(source.data(), kLarge, MPI_BYTE, next(), 0, comm);
        std::memset(source.data(), 0, kLarge);
        Inbox inbox(kLarge);
        wait(inbox.post(0, previous(), comm));
        EXPECT_TRUE(inbox.holds(round));
        if (round == 0) on_comm ? MPI_Comm_flush_buffer(comm) : MPI_Buffer_flush();
      }
      void* detached = nullptr;
      on_comm ? ask(MPI_Comm_detach_buffer, comm, &detached) : ask(MPI_Buffer_detach, &detached);
      EXPECT_EQ(detached, buffer);
    }
  }
}

TEST(Send, AFlushOfTheBufferDoesNotWaitForLaterMessages) {
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  MPI_Bsend(noise(me()), kLarge, MPI_BYTE, next(), 1, MPI_COMM_WORLD);
  MPI_Request flushed = ask(MPI_Buffer_iflush);
  MPI_Bsend(noise(me()), kLarge, MPI_BYTE, next(), 2, MPI_COMM_WORLD);
  for (const int tag : {1, 2}) {
    Inbox inbox(kLarge);
    wait(inbox.post(tag, previous()));
    EXPECT_TRUE(inbox.holds());
    if (tag == 1) wait(flushed);
    barrier();
  }
  void* detached = nullptr;
  ask(MPI_Buffer_detach, &detached);
}

// The word that it has been received lies behind other messages.
TEST(Send, ABufferedOneThatHasBeenReceivedLeavesItsRoom) {
  const Comm node =
      ask(MPI_Comm_split_type, MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
  if (ranks() < 2 || size_of(node) < ranks()) GTEST_SKIP() << "A network may take any time.";
  constexpr int kBytes = 64 * 1024;
  Bytes exact(kBytes + MPI_BSEND_OVERHEAD);
  MPI_Buffer_attach(exact.data(), static_cast<int>(exact.size()));
  Requests sends;
  for (int round = 0; round < 3; ++round) {
    if (me() == 0) {
      MPI_Bsend(noise(0), kBytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
      dawdle(20'000);
    } else if (me() == 1) {
      for (int i = 0; i < 20; ++i) {
        sends.push_back(ask(MPI_Isend, noise(1), 1, MPI_INT, 0, 1, MPI_COMM_WORLD));
      }
      Inbox inbox(kBytes);
      wait(inbox.post(0, 0));
      EXPECT_TRUE(inbox.holds());
    }
    barrier();
  }
  for (int i = 0, word = 0; me() == 0 && i < 60; ++i) {
    MPI_Recv(&word, 1, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  wait_all(sends);
  void* detached = nullptr;
  ask(MPI_Buffer_detach, &detached);
}

TEST(Send, ExchangesNeedNoBuffering) {
  for (const int bytes : kSmallAndLarge) {
    const auto exchange = [&](auto function) {
      Inbox inbox(bytes);
      const auto result = ask(function, noise(me()), bytes, MPI_BYTE, next(), 4, inbox.room.data(),
                              bytes, MPI_BYTE, previous(), 4, MPI_COMM_WORLD);
      if constexpr (std::is_pointer_v<decltype(result)>) wait(result);
      EXPECT_TRUE(inbox.holds());
      return result;
    };
    const auto replace = [&](auto function) {
      Inbox inbox(bytes);
      std::memcpy(inbox.room.data(), noise(me()), bytes);
      const auto result = ask(function, inbox.room.data(), bytes, MPI_BYTE, next(), 4, previous(),
                              4, MPI_COMM_WORLD);
      if constexpr (std::is_pointer_v<decltype(result)>) wait(result);
      EXPECT_TRUE(inbox.holds());
      return result;
    };
    EXPECT_EQ(envelope_of(exchange(MPI_Sendrecv)), (Envelope{previous(), 4, bytes}));
    EXPECT_EQ(envelope_of(replace(MPI_Sendrecv_replace_c)), (Envelope{previous(), 4, bytes}));
    exchange(MPI_Isendrecv_c);
    replace(MPI_Isendrecv_replace);
  }
}

TEST(Send, TheNullProcessTakesAndGivesNothing) {
  constexpr Envelope kNothing{MPI_PROC_NULL, MPI_ANY_TAG, 0};
  int word = 7;
  MPI_Ssend(&word, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  EXPECT_EQ(envelope_of(ask(MPI_Recv, &word, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD)),
            kNothing);
  EXPECT_EQ(envelope_of(ask(MPI_Probe, MPI_PROC_NULL, 0, MPI_COMM_WORLD)), kNothing);
  MPI_Message message = MPI_MESSAGE_NULL;
  EXPECT_EQ(envelope_of(ask(MPI_Mprobe, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message)), kNothing);
  EXPECT_EQ(message, MPI_MESSAGE_NO_PROC);
  EXPECT_EQ(envelope_of(ask(MPI_Mrecv, &word, 1, MPI_INT, &message)), kNothing);
  EXPECT_EQ(word, 7);
}

TEST(Send, ItOutlivesItsRequestTypeAndCommunicator) {
  Inbox inbox(kLarge);
  MPI_Request receive = MPI_REQUEST_NULL;
  {
    const Comm comm = ask(MPI_Comm_dup, MPI_COMM_WORLD);
    const Datatype type = committed(ask(MPI_Type_contiguous, kLarge, MPI_BYTE));
    receive = ask(MPI_Irecv, inbox.room.data(), 1, type, previous(), 0, comm);
    MPI_Request send = ask(MPI_Isend, noise(me()), 1, type, next(), 0, comm);
    MPI_Request_free(&send);
    EXPECT_EQ(send, MPI_REQUEST_NULL);
  }
  wait(receive);
  EXPECT_TRUE(inbox.holds());
}

/// Noise in runs of 24 bytes, with or without a gap after each.
struct Runs {
  static constexpr int kRun = 24;

  Runs(int size, bool gaps) : bytes(size), stride(gaps ? 32 : kRun) {}

  Bytes blank() const { return Bytes((bytes / kRun + 1) * stride, kUntouched); }
  Bytes filled(const Byte* data) const {
    Bytes memory = blank();
    Byte* to = memory.data();
    for (int at = 0; at < bytes; at += kRun, to += stride) {
      std::memcpy(to, data + at, bytes - at < kRun ? bytes - at : kRun);
    }
    return memory;
  }
  MPI_Datatype type() const {
    const Datatype whole_runs = ask(MPI_Type_vector, bytes / kRun, kRun, stride, MPI_BYTE);
    const int lengths[] = {1, bytes % kRun};
    const MPI_Aint places[] = {0, bytes / kRun * stride};
    const MPI_Datatype types[] = {whole_runs, MPI_BYTE};
    return committed(ask(MPI_Type_create_struct, 2, lengths, places, types));
  }

  int bytes;
  int stride;
};

TEST(Matching, MessagesKeepTheirOrderWhateverTheirSizeAndLayout) {
  const struct {
    bool gaps_in_source, gaps_in_dest, posted_first;
    int largest;
  } cases[] = {{false, false, true, kLarge}, {false, false, false, 3 * kMiB},
               {false, true, true, kLarge},  {false, true, false, kLarge},
               {true, false, true, kLarge},  {true, false, false, kLarge},
               {true, true, true, 3 * kMiB}, {true, true, false, kLarge}};
  for (const auto& way : cases) {
    SCOPED_TRACE(testing::Message() << way.gaps_in_source << way.gaps_in_dest << way.posted_first);
    const Ints sizes{1, way.largest, 0, 513, 65'537, 8, 8'001, 4'096, 16'384, 57};
    const int count = static_cast<int>(sizes.size());
    std::vector<Bytes> sources(count), dests(count);
    Requests sends, receives;
    const auto post_receives = [&] {
      for (int i = 0; i < count; ++i) {
        const Runs runs(sizes[i], way.gaps_in_dest);
        dests[i] = runs.blank();
        receives.push_back(ask(MPI_Irecv, dests[i].data(), 1, Datatype(runs.type()), previous(), 0,
                               MPI_COMM_WORLD));
      }
    };
    if (way.posted_first) post_receives();
    barrier();
    for (int i = 0; i < count; ++i) {
      const Runs runs(sizes[i], way.gaps_in_source);
      sources[i] = runs.filled(noise(me(), i));
      sends.push_back(
          ask(MPI_Isend, sources[i].data(), 1, Datatype(runs.type()), next(), 0, MPI_COMM_WORLD));
    }
    barrier();
    if (!way.posted_first) post_receives();
    for (int i = 0; i < count; ++i) {
      EXPECT_EQ(envelope_of(wait(receives[i])), (Envelope{previous(), 0, sizes[i]}));
      const Bytes expected = Runs(sizes[i], way.gaps_in_dest).filled(noise(previous(), i));
      EXPECT_TRUE(same_bytes(dests[i].data(), expected.data(), expected.size()));
    }
    wait_all(sends);
  }
}

TEST(Matching, AMessageTakesTheOldestReceiveThatFits) {
  const int from = previous();
  const struct {
    int source, tag, gets_round;
  } receives[] = {{from, 2, 3},           {MPI_ANY_SOURCE, 1, 0},
                  {from, 1, 1},           {MPI_ANY_SOURCE, MPI_ANY_TAG, 2},
                  {from, MPI_ANY_TAG, 4}, {from, 1, 5}};
  const Ints tags{1, 1, 1, 2, 1, 1};
  for (const bool posted_first : {true, false}) {
    std::vector<Inbox> inboxes(tags.size(), Inbox(kSmall));
    Requests requests;
    const auto post_receives = [&] {
      for (int i = 0; i < 6; ++i) {
        requests.push_back(inboxes[i].post(receives[i].tag, receives[i].source));
      }
    };
    if (posted_first) post_receives();
    barrier();
    for (int i = 0; i < 6; ++i) requests.push_back(send_noise(kSmall, tags[i], i));
    barrier();
    if (!posted_first) post_receives();
    wait_all(requests);
    for (int i = 0; i < 6; ++i) EXPECT_TRUE(inboxes[i].holds(receives[i].gets_round)) << i;
  }
}

TEST(Matching, WildcardsKeepEachSendersOrder) {
  const Ints sizes{kSmall, kLarge, 0, kSmall};
  Requests sends;
  for (int tag = 0; tag < 4; ++tag) {
    sends.push_back(ask(MPI_Isend, noise(me(), tag), sizes[tag], MPI_BYTE, 0, tag, MPI_COMM_WORLD));
  }
  Ints seen(ranks());
  Bytes room(kLarge);
  for (int i = 0; me() == 0 && i < 4 * ranks(); ++i) {
    const auto [source, tag, bytes] = envelope_of(ask(MPI_Recv_c, room.data(), kLarge, MPI_BYTE,
                                                      MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD));
    EXPECT_EQ(tag, seen.at(source)++);
    EXPECT_EQ(bytes, sizes[tag]);
    EXPECT_TRUE(same_bytes(room.data(), noise(source, tag), bytes));
  }
  wait_all(sends);
}

TEST(Matching, WildcardsSeeNeitherCollectivesNorOtherCommunicators) {
  int* largest_tag = nullptr;
  ASSERT_TRUE(ask(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_TAG_UB, &largest_tag));
  Inbox on_world(kSmall), on_copy(kSmall);
  MPI_Request wild = on_world.post(MPI_ANY_TAG, MPI_ANY_SOURCE);
  const Comm copy = ask(MPI_Comm_dup, MPI_COMM_WORLD);
  barrier();
  Requests requests{send_noise(kSmall, 0, 1, copy), send_noise(kSmall, *largest_tag, 2)};
  EXPECT_EQ(envelope_of(wait(wild)), (Envelope{previous(), *largest_tag, kSmall}));
  wait(on_copy.post(0, previous(), copy));
  wait_all(requests);
  EXPECT_TRUE(on_copy.holds(1));
  EXPECT_TRUE(on_world.holds(2));
}

TEST(Matching, TruncationIsReportedAndHarmsNothingElse) {
  const NotedErrors errors;
  for (const auto& [sent, room] : {std::pair{9, 8}, {8, 0}, {kLarge, 8}, {kLarge, kLarge - 1}}) {
    Requests sends{send_noise(sent, 0), send_noise(sent, 0), send_noise(kSmall, 0, 1)};
    Inbox cut(room), whole(kSmall);
    EXPECT_EQ(errors.raised(MPI_Recv(cut.room.data(), room, MPI_BYTE, previous(), 0, MPI_COMM_WORLD,
                                     MPI_STATUS_IGNORE)),
              MPI_ERR_TRUNCATE);
    MPI_Request receive = cut.post(0);
    MPI_Status status;
    EXPECT_EQ(errors.raised(MPI_Waitall(1, &receive, &status)), MPI_ERR_IN_STATUS);
    EXPECT_EQ(ask(MPI_Error_class, status.MPI_ERROR), MPI_ERR_TRUNCATE);
    EXPECT_TRUE(cut.guard_is_whole());
    wait(whole.post(0));
    EXPECT_TRUE(whole.holds(1));
    wait_all(sends);
  }
}

TEST(Probe, ItLeavesTheMessageAndAMatchedOneTakesIt) {
  for (const int bytes : kSmallAndLarge) {
    Requests sends{send_noise(bytes, 1, 1), send_noise(bytes, 2, 2), send_noise(bytes, 1, 3)};
    const Envelope first{previous(), 1, bytes}, second{previous(), 2, bytes};
    MPI_Status status;
    int found = 0;
    while (!found) MPI_Iprobe(MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &found, &status);
    EXPECT_EQ(envelope_of(status), second);
    EXPECT_EQ(envelope_of(ask(MPI_Probe, previous(), MPI_ANY_TAG, MPI_COMM_WORLD)), first);

    MPI_Message one, two;
    EXPECT_EQ(envelope_of(ask(MPI_Mprobe, previous(), MPI_ANY_TAG, MPI_COMM_WORLD, &one)), first);
    EXPECT_EQ(envelope_of(ask(MPI_Improbe, previous(), MPI_ANY_TAG, MPI_COMM_WORLD, &found, &two)),
              second);
    MPI_Iprobe(previous(), 2, MPI_COMM_WORLD, &found, &status);
    EXPECT_FALSE(found);

    Inbox inbox(bytes);
    wait(inbox.post(1));
    EXPECT_TRUE(inbox.holds(3));
    EXPECT_EQ(envelope_of(wait(ask(MPI_Imrecv, inbox.room.data(), bytes, MPI_BYTE, &two))), second);
    EXPECT_TRUE(inbox.holds(2));
    EXPECT_EQ(envelope_of(ask(MPI_Mrecv, inbox.room.data(), bytes, MPI_BYTE, &one)), first);
    EXPECT_TRUE(inbox.holds(1));
    EXPECT_TRUE(one == MPI_MESSAGE_NULL && two == MPI_MESSAGE_NULL);
    wait_all(sends);
    barrier();
  }
}

bool ends_cancelled(MPI_Request request) {
  const MPI_Status status = wait(request);
  return ask(MPI_Test_cancelled, &status);
}

TEST(Cancel, AReceiveIsWithdrawnOnlyBeforeItMatches) {
  Inbox withdrawn(kSmall), matched(kSmall), marker(0);
  for (const int source : {previous(), int{MPI_ANY_SOURCE}}) {
    MPI_Request request = withdrawn.post(0, source);
    MPI_Cancel(&request);
    EXPECT_TRUE(ends_cancelled(request));
  }
  MPI_Request request = matched.post(0);
  barrier();
  Requests others{send_noise(kSmall, 0), send_noise(0, 0), marker.post(0)};
  wait_all(others);
  MPI_Cancel(&request);
  EXPECT_FALSE(ends_cancelled(request));
  EXPECT_TRUE(matched.holds());
  EXPECT_TRUE(all_bytes_are(kUntouched, withdrawn.room.data(), kSmall));
}

TEST(Cancel, ASendIsEitherWithdrawnOrDelivered) {
  for (const int bytes : kSmallAndLarge) {
    MPI_Request send = send_noise(bytes, 0, 1);
    MPI_Cancel(&send);
    barrier();
    Inbox inbox(bytes);
    MPI_Request receive = inbox.post(0);
    int cancelled = ends_cancelled(send);
    MPI_Request replacement = cancelled ? send_noise(bytes, 0, 2) : MPI_REQUEST_NULL;
    MPI_Sendrecv_replace(&cancelled, 1, MPI_INT, next(), 1, previous(), 1, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    wait(receive);
    wait(replacement);
    EXPECT_TRUE(inbox.holds(cancelled ? 2 : 1));
  }
}

TEST(Persistent, RequestsStartAgainWithNewDataEvenAfterACancel) {
  for (const int bytes : kSmallAndLarge) {
    Bytes source(bytes);
    Inbox inbox(bytes);
    Requests pair{
        ask(MPI_Recv_init, inbox.room.data(), bytes, MPI_BYTE, previous(), 0, MPI_COMM_WORLD),
        ask(MPI_Send_init, source.data(), bytes, MPI_BYTE, next(), 0, MPI_COMM_WORLD)};
    MPI_Start(&pair[0]);
    MPI_Cancel(&pair[0]);
    EXPECT_TRUE(ends_cancelled(pair[0]));
    barrier();
    for (int round = 0; round < 3; ++round) {
      std::memcpy(source.data(), noise(me(), round), bytes);
      MPI_Startall(2, pair.data());
      EXPECT_FALSE(ends_cancelled(pair[0]));
      wait_all(pair);
      EXPECT_TRUE(inbox.holds(round));
    }
    EXPECT_EQ(envelope_of(wait(pair[0])), (Envelope{MPI_ANY_SOURCE, MPI_ANY_TAG, 0}));
    for (MPI_Request& request : pair) MPI_Request_free(&request);
  }
}

/// What one call of a wait or test form reported about three requests.
struct Report {
  int count = 0;
  int indices[3] = {0, 1, 2};
  MPI_Status statuses[3] = {};
};

struct Completion {
  const char* name;
  bool blocks, needs_all, frees;
  void (*call)(MPI_Request* requests, Report& report);
};

template <auto kFunction>
void some(MPI_Request* requests, Report& report) {
  kFunction(3, requests, &report.count, report.indices, report.statuses);
}

template <auto kFunction>
void any(MPI_Request* requests, Report& report) {
  kFunction(3, requests, report.indices, &report.count, report.statuses);
  if (report.count != 0 && report.indices[0] == MPI_UNDEFINED) report.count = MPI_UNDEFINED;
}

template <auto kFunction>
void all(MPI_Request* requests, Report& report) {
  kFunction(3, requests, &report.count, report.statuses);
  report.count = report.count != 0 ? 3 : 0;
}

int wait_any_with_flag(int count, MPI_Request* requests, int* index, int* flag,
                       MPI_Status* status) {
  *flag = 1;
  return MPI_Waitany(count, requests, index, status);
}

int wait_all_with_flag(int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  *flag = 1;
  return MPI_Waitall(count, requests, statuses);
}

constexpr Completion kCompletions[] = {
    {"Waitany", true, false, true, any<wait_any_with_flag>},
    {"Waitsome", true, false, true, some<MPI_Waitsome>},
    {"Waitall", true, true, true, all<wait_all_with_flag>},
    {"Testany", false, false, true, any<MPI_Testany>},
    {"Testsome", false, false, true, some<MPI_Testsome>},
    {"Testall", false, true, true, all<MPI_Testall>},
    {"Request_get_status_any", false, false, false, any<MPI_Request_get_status_any>},
    {"Request_get_status_some", false, false, false, some<MPI_Request_get_status_some>},
    {"Request_get_status_all", false, true, false, all<MPI_Request_get_status_all>}};

TEST(Completion, EveryFormReportsJustTheFinishedRequests) {
  for (const Completion& form : kCompletions) {
    SCOPED_TRACE(form.name);
    Inbox late(1), early(2);
    Requests requests{late.post(1), MPI_REQUEST_NULL, early.post(2)};
    const auto call = [&](bool until_done) {
      Report report;
      do form.call(requests.data(), report);
      while (until_done && report.count == 0);
      return report;
    };
    if (!form.blocks) {
      EXPECT_EQ(call(false).count, 0);
    }
    barrier();
    wait(send_noise(2, 2));
    if (form.needs_all) wait(send_noise(1, 1));

    const Report report = call(true);
    const int place = form.needs_all ? 2 : 0;
    EXPECT_EQ(report.count, place + 1);
    EXPECT_EQ(report.indices[place], 2);
    EXPECT_EQ(envelope_of(report.statuses[place]), (Envelope{previous(), 2, 2}));
    EXPECT_EQ(requests[2] == MPI_REQUEST_NULL, form.frees);
    EXPECT_TRUE(early.holds());

    barrier();
    if (!form.needs_all) wait(send_noise(1, 1));
    wait_all(requests);
    EXPECT_TRUE(late.holds());
    EXPECT_EQ(call(false).count, form.needs_all ? 3 : MPI_UNDEFINED);
  }
}

TEST(Completion, AGeneralisedRequestRunsItsCallbacks) {
  static std::string calls;
  const auto query = [](void*, MPI_Status* status) {
    calls += "query ";
    MPI_Status_set_source(status, 5);
    MPI_Status_set_tag(status, 6);
    MPI_Status_set_cancelled(status, 1);
    return MPI_Status_set_elements(status, MPI_INT, 3);
  };
  const auto release = [](void* state) -> int {
    calls += static_cast<const char*>(state);
    return MPI_SUCCESS;
  };
  const auto cancel = [](void*, int complete) -> int {
    calls += complete ? "late-cancel " : "cancel ";
    return MPI_SUCCESS;
  };
  char state[] = "free";
  calls.clear();
  MPI_Request request = ask(MPI_Grequest_start, query, release, cancel, state);
  int done = 1;
  MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
  EXPECT_FALSE(done);
  MPI_Cancel(&request);
  const std::jthread completer([request] {
    dawdle();
    MPI_Grequest_complete(request);
  });
  const MPI_Status status = wait(request);
  EXPECT_EQ(calls, "cancel query free");
  EXPECT_EQ(envelope_of(status), (Envelope{5, 6, 3 * sizeof(int)}));
  EXPECT_TRUE(ask(MPI_Test_cancelled, &status));
}

constexpr int kThreads = 3;

template <class Work>
void on_threads(const Work& work) {
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; ++thread) threads.emplace_back(work, thread);
}

TEST(Threads, TheySendAndReceiveOnOneCommunicator) {
  EXPECT_EQ(ask(MPI_Query_thread), MPI_THREAD_MULTIPLE);
  EXPECT_TRUE(ask(MPI_Is_thread_main));
  on_threads([](int thread) {
    EXPECT_FALSE(ask(MPI_Is_thread_main));
    for (int round = thread; round < 12 * kThreads; round += kThreads) {
      Inbox inbox(round % 5 == 0 ? 70'000 : round);
      Requests pair{inbox.post(thread), send_noise(inbox.size, thread, round)};
      wait_all(pair);
      EXPECT_TRUE(inbox.holds(round));
    }
  });
}

TEST(Threads, OneThatIsBlockedHoldsUpNoOther) {
  Inbox inbox(kSmall);
  std::thread receiver([&] { wait(inbox.post(0)); });
  dawdle();
  barrier();
  MPI_Ssend(noise(me()), kSmall, MPI_BYTE, next(), 0, MPI_COMM_WORLD);
  receiver.join();
  EXPECT_TRUE(inbox.holds());
}

TEST(Threads, TheyMakeCommunicatorsAndReduceAtOnce) {
  const auto copy = [] { return ask(MPI_Comm_dup, MPI_COMM_WORLD); };
  const Comm parents[kThreads] = {copy(), copy(), copy()};
  on_threads([&](int thread) {
    for (int round = 0; round < 2; ++round) {
      const Comm comm = ask(MPI_Comm_dup, parents[thread]);
      int sum = thread + round;
      MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
      EXPECT_EQ(sum, (thread + round) * ranks());
    }
  });
}

// A search through a list would take minutes, since each match is with the newest entry.
TEST(ManyMessages, DistinctTagsMatchInReverseOrder) {
  constexpr int kCount = 100'000;
  const int to = next(), from = previous();
  const Ints sent = sequence(0, kCount);
  for (const bool posted_first : {true, false}) {
    Ints received(kCount, -1);
    Requests requests;
    const auto post_receives = [&] {
      for (int tag = kCount - 1; tag >= 0; --tag) {
        requests.push_back(ask(MPI_Irecv, &received[tag], 1, MPI_INT, from, tag, MPI_COMM_WORLD));
      }
    };
    if (posted_first) post_receives();
    barrier();
    for (const int& tag : sent) {
      requests.push_back(ask(MPI_Isend, &tag, 1, MPI_INT, to, tag, MPI_COMM_WORLD));
    }
    if (!posted_first) {
      MPI_Probe(from, kCount - 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      post_receives();
    }
    wait_all(requests);
    EXPECT_EQ(received, sent);
  }
}

}  // namespace
}  // namespace farside::test
