// Whole jobs that press on the library: with early data, pending requests, restarts and crowds.
#include "tests/mpi/on_each_transport.hpp"

namespace farside::test {
namespace {

ON_TRANSPORTS(EarlyData, "shm", "unruly");

TEST_P(EarlyData, LongBroadcastsDoNotSwellTheRanksThatHaveYetToJoin) {
  expect_silent_success(job(3, {"--mca", "unexpected_limit", "1m", EARLY_DATA, "long_broadcasts"}));
}

TEST_P(EarlyData, NorDoManyShortOnes) {
  expect_silent_success(
      job(3, {"--mca", "unexpected_limit", "1m", EARLY_DATA, "short_broadcasts"}));
}

ON_TRANSPORTS(SecondLife, "shm", "unruly", "nodes_of_two");

TEST_P(SecondLife, ASessionAfterFinalizeCarriesLongMessages) {
  expect_silent_success(job(3, {SECOND_LIFE}));
}

ON_TRANSPORTS(UserOperations, "shm", "unruly", "nodes_of_two");

TEST_P(UserOperations, RunOnlyOnTheProgramsOwnThread) {
  expect_silent_success(job(3, {OPERATION_THREAD, "sums"}));
}

ON_TRANSPORTS(Backlogs, "shm", "unruly");

/// Many times what linear work takes, and less than quadratic work does. A sanitizer slows both.
const RunOptions kLinearTime{.limit = std::chrono::seconds(sizeof SANITIZERS > 1 ? 100 : 30)};

TEST_P(Backlogs, BufferedSendsTakeLinearTime) {
  expect_silent_success(job(2, {BACKLOGS, "buffered_sends"}, kLinearTime));
}

TEST_P(Backlogs, NonBlockingCollectivesTakeLinearTime) {
  expect_silent_success(job(2, {BACKLOGS, "sums"}, kLinearTime));
  expect_silent_success(job(2, {BACKLOGS, "barriers"}, kLinearTime));
}

TEST_P(Backlogs, PartitionedRequestsTakeLinearTime) {
  expect_silent_success(job(2, {BACKLOGS, "partitioned"}, kLinearTime));
}

TEST_P(Backlogs, GetsWithRequestsTakeLinearTime) {
  expect_silent_success(job(2, {BACKLOGS, "window_gets"}, kLinearTime));
}

ON_TRANSPORTS(LongLists, "shm", "unruly");

TEST_P(LongLists, SendsAreCancelledInAnyOrderAndTheRestKeepTheirs) {
  expect_silent_success(job(2, {LONG_LISTS, "cancelled_sends"}));
}

TEST_P(LongLists, AttachmentsComeAndGoInAnyOrder) {
  expect_silent_success(job(2, {LONG_LISTS, "attachments"}));
}

TEST_P(LongLists, AWindowsKeyOutlastsThoseOfOthers) {
  expect_silent_success(job(2, {LONG_LISTS, "window_keys"}));
}

ON_TRANSPORTS(ManyObjects, "shm");

TEST_P(ManyObjects, AttributesAndInfoKeysKeepTheirOrder) {
  expect_silent_success(job(1, {LONG_LISTS, "attributes"}));
  expect_silent_success(job(1, {LONG_LISTS, "info_keys"}));
}

TEST_P(ManyObjects, TheTagsOfFreedCommunicatorsTakeNoMemory) {
  expect_silent_success(job(4, {LONG_LISTS, "distinct_tags"}));
}

TEST_P(ManyObjects, FreedCommunicatorsOfATeamTakeNoMemory) {
  expect_silent_success(job(2, {LONG_LISTS, "team_conversions"}));
}

TEST_P(ManyObjects, CollectivesWaitWithAndWithoutBoards) {
  expect_silent_success(job(3, {LONG_LISTS, "waiting_collectives"}));
}

TEST_P(ManyObjects, ASessionWaitsOnlyForItsOwnSends) {
  expect_silent_success(job(2, {LONG_LISTS, "sessions_and_freed_sends"}));
}

TEST_P(ManyObjects, EachRepresentationIsFoundByItsName) {
  expect_silent_success(job(1, {LONG_LISTS, "representations"}));
}

TEST_P(ManyObjects, DeepTypesNeedNoDeepStack) {
  expect_silent_success(job(2, {LONG_LISTS, "deep_types"}));
  expect_silent_success(job(2, {"--mca", "check", "full", LONG_LISTS, "deep_types"}));
}

ON_TRANSPORTS(Windows, "shm", "nodes_of_two");

TEST_P(Windows, LockAllAndExclusiveLocksExcludeEachOtherWithoutDeadlock) {
  expect_silent_success(job(5, {CROWDS, "mixed_locks"}));
}

TEST_P(Windows, ManyOpenAndCloseInAnyOrderAndLeaveNoDescriptors) {
  expect_silent_success(job(3, {CROWDS, "many_windows"}));
}

ON_TRANSPORTS(Streams, "shm");

TEST_P(Streams, MoreSendersThanPipesKeepTheirOrderAsTheBusyOnesChange) {
  expect_silent_success(job(40, {CROWDS, "changing_streams"}));
}

}  // namespace
}  // namespace farside::test
