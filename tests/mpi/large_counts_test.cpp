// The large-count forms of messages and windows, which must do what the plain ones do.
#include <algorithm>

#include "tests/mpi/suite.hpp"

namespace farside::test {
namespace {

TEST(LargeCounts, EachReceiveGetsItsDataAndItsEnvelope) {
  const Ints sent{me(), 7, -me()};
  Ints got(4, -1);
  int tag = 0;
  const auto expect = [&](const MPI_Status& status) {
    EXPECT_EQ(envelope_of(status), (Envelope{previous(), tag, 12}));
    EXPECT_EQ(got, (Ints{previous(), 7, -previous(), -1})) << "tag " << tag;
    got.assign(4, -1);
    ++tag;
  };
  const auto while_sending = [&](auto receive) {
    MPI_Request sending = ask(MPI_Isend_c, sent.data(), 3, MPI_INT, next(), tag, MPI_COMM_WORLD);
    expect(receive());
    wait(sending);
  };
  const auto probe = [&] {
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Mprobe(previous(), tag, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    return message;
  };

  while_sending([&] {
    return wait(ask(MPI_Irecv_c, got.data(), 4, MPI_INT, previous(), tag, MPI_COMM_WORLD));
  });
  while_sending([&] {
    MPI_Message message = probe();
    return ask(MPI_Mrecv_c, got.data(), 4, MPI_INT, &message);
  });
  while_sending([&] {
    MPI_Message message = probe();
    return wait(ask(MPI_Imrecv_c, got.data(), 4, MPI_INT, &message));
  });
  while_sending([&] {
    MPI_Request request =
        ask(MPI_Recv_init_c, got.data(), 4, MPI_INT, previous(), tag, MPI_COMM_WORLD);
    MPI_Start(&request);
    const MPI_Status status = wait(request);
    MPI_Request_free(&request);
    return status;
  });
  expect(ask(MPI_Sendrecv_c, sent.data(), 3, MPI_INT, next(), tag, got.data(), 4, MPI_INT,
             previous(), tag, MPI_COMM_WORLD));
  expect(wait(ask(MPI_Isendrecv, sent.data(), 3, MPI_INT, next(), tag, got.data(), 4, MPI_INT,
                  previous(), tag, MPI_COMM_WORLD)));
  got = {me(), 7, -me(), -1};
  expect(wait(ask(MPI_Isendrecv_replace_c, got.data(), 3, MPI_INT, next(), tag, previous(), tag,
                  MPI_COMM_WORLD)));

  Requests both{
      ask(MPI_Psend_init_c, sent.data(), 3, 1, MPI_INT, next(), tag, MPI_COMM_WORLD, MPI_INFO_NULL),
      ask(MPI_Precv_init_c, got.data(), 1, 3, MPI_INT, previous(), tag, MPI_COMM_WORLD,
          MPI_INFO_NULL)};
  MPI_Startall(2, both.data());
  const int partitions[] = {2, 0, 1};
  MPI_Pready_list(3, partitions, both[0]);
  expect(wait(both[1]));
  wait(both[0]);
  for (MPI_Request& request : both) MPI_Request_free(&request);
}

TEST(LargeCounts, EachAccessToAWindowSeesTheOneBefore) {
  int* own = nullptr;
  MPI_Win window =
      ask(MPI_Win_allocate_c, 4 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &own);
  std::fill_n(own, 4, -1);
  barrier();
  const int to = next();
  const Ints first{me(), 10}, more{100, 200};
  Ints got(2);
  const auto expect_added = [&](int times) {
    EXPECT_EQ(got, (Ints{me() + 100 * times, 10 + 200 * times}));
    MPI_Win_flush(to, window);
  };
  MPI_Win_lock_all(0, window);
  wait(ask(MPI_Rput_c, first.data(), 2, MPI_INT, to, 1, 2, MPI_INT, window));
  MPI_Win_flush(to, window);
  MPI_Get_c(got.data(), 2, MPI_INT, to, 1, 2, MPI_INT, window);
  MPI_Win_flush_local_all(window);
  expect_added(0);
  MPI_Accumulate_c(more.data(), 2, MPI_INT, to, 1, 2, MPI_INT, MPI_SUM, window);
  wait(ask(MPI_Raccumulate_c, more.data(), 2, MPI_INT, to, 1, 2, MPI_INT, MPI_SUM, window));
  MPI_Get_accumulate_c(more.data(), 2, MPI_INT, got.data(), 2, MPI_INT, to, 1, 2, MPI_INT, MPI_SUM,
                       window);
  MPI_Win_flush_local_all(window);
  expect_added(2);
  wait(ask(MPI_Rget_accumulate_c, more.data(), 2, MPI_INT, got.data(), 2, MPI_INT, to, 1, 2,
           MPI_INT, MPI_SUM, window));
  expect_added(3);
  wait(ask(MPI_Rget_c, got.data(), 2, MPI_INT, to, 1, 2, MPI_INT, window));
  expect_added(4);
  MPI_Win_unlock_all(window);
  barrier();
  EXPECT_EQ(Ints(own, own + 4), (Ints{-1, previous() + 400, 810, -1}));
  MPI_Win_free(&window);
}

}  // namespace
}  // namespace farside::test
