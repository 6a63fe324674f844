#include "base/task.h"

#include <atomic>
#include <latch>
#include <thread>

#include "support/status.h"

namespace pennon {
namespace {

TEST(Task, TheWaiterRunsWhatHasNotStarted) {
  std::thread::id runner;
  Task task(Threads::kNone, [&] {
    runner = std::this_thread::get_id();
    return Status::Invalid("its own");
  });
  EXPECT_FALSE(task.done());
  EXPECT_THAT(task.Wait(), FailsWith(ErrorKind::kInvalidInput, "its own"));
  EXPECT_EQ(runner, std::this_thread::get_id());
}

TEST(Task, DestructionCancelsOrWaits) {
  std::atomic<int> finished = 0;
  std::latch started(1);
  const auto work = [&] {
    started.count_down();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    ++finished;
    return Status::OK();
  };
  {
    const Task never(Threads::kNone, work);
  }
  EXPECT_EQ(finished, 0);
  {
    const Task running(Threads::kWaiting, work);
    started.wait();
  }
  EXPECT_EQ(finished, 1);
}

TEST(Task, AFailedAllocationIsAStatus) {
  Task task(Threads::kCompute, []() -> Status { throw std::bad_alloc(); });
  EXPECT_TRUE(task.Wait().IsOutOfMemory());
}

TEST(Task, TheProcessMayExitRightAfterIt) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto work_and_exit = [] {
    const auto nothing = [](int64_t) { return Status::OK(); };
    std::exit(ParallelFor(Threads::kWaiting, 64, 64, nothing).ok() ? 0 : 1);
  };
  for (int round = 0; round < 5; ++round)
    EXPECT_EXIT(work_and_exit(), testing::ExitedWithCode(0), "");
}

TEST(ParallelFor, NestsDeeperThanThereAreThreads) {
  const int width = Cores() + 2;
  std::vector<int> calls(width * width);
  ASSERT_OK(ParallelFor(Threads::kCompute, width, width, [&](int64_t i) {
    return ParallelFor(Threads::kCompute, width, width, [&](int64_t j) {
      ++calls[i * width + j];
      return Status::OK();
    });
  }));
  EXPECT_THAT(calls, testing::Each(1));
}

TEST(ParallelFor, StopsAtTheFirstFailure) {
  int calls = 0;
  const auto work = [&](int64_t) { return ++calls == 3 ? Status::IOError("third") : Status::OK(); };
  EXPECT_THAT(ParallelFor(Threads::kNone, 100, 4, work), FailsWith(ErrorKind::kStorage, "third"));
  EXPECT_EQ(calls, 3);
}

TEST(TaskQueue, GivesResultsInTheOrderOfTheirTasks) {
  std::latch second_ran(1);
  TaskQueue<int> queue(2, 100);
  queue.Push(Threads::kWaiting, 0, [&] {
    second_ran.wait();
    return 1;
  });
  queue.Push(Threads::kWaiting, 0, [&] {
    second_ran.count_down();
    return 2;
  });
  EXPECT_EQ(queue.Pop().ValueOrDie(), 1);
  EXPECT_EQ(queue.Pop().ValueOrDie(), 2);
}

TEST(TaskQueue, IsBoundedButAdmitsOneOfAnySize) {
  TaskQueue<int> queue(2, 100);
  EXPECT_TRUE(queue.HasRoom(1000));
  queue.Push(Threads::kNone, 60, [] { return 1; });
  EXPECT_FALSE(queue.HasRoom(41));
  EXPECT_TRUE(queue.HasRoom(40));
  queue.Push(Threads::kNone, 0, [] { return 2; });
  EXPECT_FALSE(queue.HasRoom(0));
  ASSERT_OK(queue.Pop());
  EXPECT_TRUE(queue.HasRoom(100));
}

}  // namespace
}  // namespace pennon
