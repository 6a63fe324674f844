// The scheduler, with transforms whose replies come from other threads, late, or never.
#include "job/calls/scheduler.h"

#include <future>
#include <random>

#include <gmock/gmock.h>

#include "support/tables.h"

namespace pennon::job {
namespace {

using pennon::testing::BatchPtr;
using ::testing::HasSubstr;

int64_t FirstId(const BatchPtr& rows) { return *rows->column_data(0)->GetValues<int64_t>(1); }

Status PassingFailure() {
  return Status::IOError("lost").WithDetail(
      std::make_shared<CallFailure>(CallFailure::Kind::kPassing));
}

Callee Replying(std::function<Callee::Cancel(const BatchPtr&, const Callee::Reply&)> call) {
  return {.make = [call = std::move(call)]() -> Result<Callee::Instance> {
            return Callee::Instance{
                [call](const BatchPtr& rows, const std::any&, const Callee::Reply& reply) {
                  return call(rows, reply);
                },
                [](const BatchPtr& rows) -> Result<std::any> { return std::any(rows); }};
          },
          .per_row = true};
}

/// Submits `count` rows, and gives the sorted ids that were answered.
Result<std::vector<int64_t>> AnswersOf(Scheduler& calls, int64_t count,
                                       const std::function<Status()>& tick = Status::OK) {
  std::vector<int64_t> ids;
  const auto tasks = [&] {
    const auto inbox = std::make_shared<Scheduler::Inbox>();
    calls.Submit({inbox, 0, 0, RowSet({0, count}), pennon::testing::Rows(0, count)});
    for (Scheduler::Mail mail; !mail.all;) {
      mail = calls.Collect(*inbox, true, false);
      for (const auto& [tag, computed] : mail.answers) {
        if (!computed.values) continue;
        EXPECT_EQ(FirstId(computed.values), computed.rows.bounds().begin);
        computed.rows.ForEach([&](int64_t row) { ids.push_back(row); });
      }
    }
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(calls.Serve(tasks, tick));
  std::ranges::sort(ids);
  return ids;
}

TEST(Backoff, DoublesUpToAMinuteAndHonoursTheService) {
  using std::chrono::milliseconds;
  using ::testing::AllOf;
  using ::testing::Ge;
  using ::testing::Le;
  using ::testing::Optional;
  const auto between = [](int least, int most) {
    return Optional(AllOf(Ge(milliseconds(least)), Le(milliseconds(most))));
  };
  EXPECT_THAT(Backoff(0, 0), between(250, 500));
  EXPECT_THAT(Backoff(3, 1), between(2000, 4000));
  EXPECT_THAT(Backoff(INT32_MAX, 0), between(30'000, 60'000));
  EXPECT_THAT(Backoff(0, 100), between(100'000, 100'250));
  EXPECT_NE(Backoff(5, 0), Backoff(5, 0));
  EXPECT_EQ(Backoff(0, 3601), std::nullopt);
}

TEST(RateLimiter, MakesUpForLatenessButNotForIdleTime) {
  using std::chrono::milliseconds;
  RateLimiter rate;
  rate.SetRate(8);
  rate.NoteCall(CallClock::now());
  const auto second = rate.next();
  rate.NoteCall(second + milliseconds(2));
  EXPECT_EQ(rate.next(), second + milliseconds(125));
  rate.NoteCall(second + milliseconds(10'000));
  EXPECT_GE(rate.next(), second + milliseconds(10'120));
}

struct CalleeForm {
  bool asynchronous;
  bool prepares;
  bool per_row;
  int concurrency;
};

class SchedulerTest : public ::testing::TestWithParam<CalleeForm> {};

TEST_P(SchedulerTest, AnswersEachGoodRowOnceWithinItsConcurrency) {
  const CalleeForm form = GetParam();
  std::mutex mutex;
  std::vector<std::jthread> repliers;
  std::atomic<int> running = 0;
  std::atomic<int> calls = 0;
  Callee callee = Replying([&](const BatchPtr& rows, const Callee::Reply& reply) {
    EXPECT_LE(++running, form.concurrency);
    const auto answer = [&, rows, reply, lost = ++calls == 3] {
      const bool bad = FirstId(rows) <= 40 && 40 < FirstId(rows) + rows->num_rows();
      --running;
      reply(lost ? PassingFailure() : bad ? Status::Invalid("bad") : Result<BatchPtr>(rows));
    };
    const std::lock_guard lock(mutex);
    form.asynchronous ? void(repliers.emplace_back(answer)) : answer();
    return Callee::Cancel();
  });
  callee.asynchronous = form.asynchronous;
  callee.prepares = form.prepares;
  callee.per_row = form.per_row;
  Scheduler scheduler(CallableOf(callee), {{form.concurrency, 2, 1, {}, 20'000}, 1});
  std::vector<int64_t> good(100);
  std::iota(good.begin(), good.end(), 0);
  std::erase(good, 40);
  ASSERT_OK_AND_ASSIGN(const auto answered, AnswersOf(scheduler, 100));
  EXPECT_EQ(answered, good);
  EXPECT_EQ(scheduler.TakeCosts().retries, 1);
}

INSTANTIATE_TEST_SUITE_P(
    Forms, SchedulerTest,
    ::testing::Values(CalleeForm{false, false, false, 1}, CalleeForm{false, true, true, 1},
                      CalleeForm{false, false, true, 8}, CalleeForm{false, true, false, 3},
                      CalleeForm{true, false, true, 16}, CalleeForm{true, true, false, 4}));

TEST(Scheduler, AnAbandonedCallMayReplyAfterTheJobIsGone) {
  std::promise<void> release;
  const auto replied = std::make_shared<std::promise<void>>();
  const auto hang = [released = release.get_future().share(), replied](const BatchPtr& rows,
                                                                       const Callee::Reply& reply) {
    released.wait();
    reply(rows);
    replied->set_value();
    return Callee::Cancel();
  };
  {
    Scheduler scheduler(CallableOf(Replying(hang)), {{.timeout = 0.05}});
    const Status status = AnswersOf(scheduler, 1).status();
    EXPECT_EQ(KindOf(status), ErrorKind::kTimeout);
    EXPECT_THAT(status.message(), HasSubstr("fragment 0, row 0"));
  }
  release.set_value();
  replied->get_future().wait();
}

TEST(Scheduler, OnlyASecondInterruptCancelsCallsWhoseAnswersCanBeKept) {
  std::atomic<int> started = 0;
  std::atomic<int> cancelled = 0;
  Callee callee = Replying([&](const BatchPtr&, const Callee::Reply&) {
    ++started;
    return [&] { ++cancelled; };
  });
  callee.asynchronous = true;
  int ticks = 0;
  const auto tick = [&] {
    EXPECT_EQ(cancelled, 0);
    if (started == 3) ++ticks;
    return ticks == 1 || ticks == 3 ? Status::Cancelled("Ctrl-C") : Status::OK();
  };
  {
    Scheduler scheduler(CallableOf(callee), {.limits = {.concurrency = 3}, .checkpoints = true});
    EXPECT_TRUE(AnswersOf(scheduler, 10, tick).status().IsCancelled());
  }
  EXPECT_EQ(std::tuple(started.load(), cancelled.load(), ticks), std::tuple(3, 3, 3));
}

TEST(Scheduler, AJobKeepsAnswersThatCameOutOfOrder) {
  const pennon::testing::TemporaryDirectory directory;
  const std::string uri = directory / "table";
  ASSERT_OK(pennon::testing::Write(uri, pennon::testing::Rows(0, 60), WriteMode::kCreate, 25));
  std::mutex mutex;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  std::multiset<int64_t> answered;
  const Callee callee = Replying([&](const BatchPtr& rows, const Callee::Reply& reply) {
    std::unique_lock lock(mutex);
    const bool lost = random() % 8 == 0;
    if (!lost) answered.insert(FirstId(rows));
    lock.unlock();
    reply(lost ? PassingFailure() : pennon::testing::Increment(rows));
    return Callee::Cancel();
  });
  const JobOptions options{.concurrency = 6,
                           .job_id = "job",
                           .transform_version = "1",
                           .access = pennon::testing::kNoSync,
                           .retries = 0};
  for (Status status; !(status = UpdateColumns(uri, callee, {"x"}, options).status()).ok();) {
    ASSERT_THAT(status.message(), HasSubstr("lost"));
  }
  EXPECT_EQ(answered.size(), 60);
  ASSERT_OK_AND_ASSIGN(const Dataset table, Dataset::Open(uri));
  ASSERT_OK_AND_ASSIGN(const int64_t incremented, table.CountRows({.filter = "x = 1"}));
  EXPECT_EQ(incremented, 60);
}

}  // namespace
}  // namespace pennon::job
