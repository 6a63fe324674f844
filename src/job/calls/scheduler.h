// The one place that calls a job's transform. Tasks submit rows, and get answers in any order:
//
//     Submit ──> to prepare ──> to call ──> running ──> the task's inbox
//                    ^                         │
//                    ├──────── halves <────────┤  a row's failure
//                    └──────── back-off <──────┘  a passing failure, or a timeout
//
// It also holds the job's failure, which stops every task.
#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <thread>

#include "job/calls/call_limits.h"
#include "job/calls/callees.h"
#include "job/calls/computed.h"
#include "job/calls/failed_rows.h"
#include "pennon/stop.h"

namespace pennon::job {

/// Thread-safe, but for `Serve`.
class Scheduler {
 public:
  struct Settings {
    CallLimits limits;
    std::optional<int64_t> max_errors;
    /// Whether answers that come after a failure can still go into a checkpoint.
    bool checkpoints = false;
    /// The threads that submit requests.
    int submitters = 1;
  };

  struct Answer {
    /// What the task gave to `Submit`.
    int64_t tag = 0;
    Computed computed;
  };

  /// Where one thread gets its answers. Only the scheduler looks inside.
  struct Inbox {
    std::vector<Answer> answers;
    int64_t unfinished = 0;
  };

  /// Some rows on their way through the transform.
  struct Request {
    std::shared_ptr<Inbox> inbox;
    int64_t tag = 0;
    int64_t fragment_id = 0;
    RowSet rows;
    Callee::Batch inputs;
    std::any prepared;
    int retries = 0;
  };

  struct Costs {
    /// In the transform, added up over its calls.
    double seconds = 0;
    int64_t retries = 0;
  };

  Scheduler(Callable callable, Settings settings);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  /// How many batches are in or near the transform at once.
  static int BatchesInFlight(const Callee& callee, const CallLimits& limits);

  const Callable& callable() const { return *callable_; }
  const CallLimits& limits() const { return settings_.limits; }
  FailedRows& failed_rows() { return failed_rows_; }

  /// Runs `tasks` on another thread, and gives the job's failure once they have ended. It calls
  /// `tick` about ten times a second. A transform with one worker and no timeout is called on this
  /// thread too, which suits whatever is bound to one: a GPU context, a signal handler, a debugger.
  Status Serve(const std::function<Status()>& tasks, const std::function<Status()>& tick);

  /// From now on the limits are shared equally by this many processes.
  void ShareLimits(int sharers);

  /// After the job has failed, it does nothing.
  void Submit(Request request);
  /// The same with the calls made on this thread, for SQL.
  void CallHere(Request request);

  struct Mail {
    std::vector<Answer> answers;
    /// Whether no more will come for what was submitted.
    bool all = false;
    /// Whether the transform will soon run out of requests.
    bool wants_more = false;
  };
  /// With `wait`, it first waits for an answer, for a tenth of a second at most. That ends early if
  /// none can come; or, with `or_demand`, if more is wanted.
  Mail Collect(Inbox& inbox, bool wait, bool or_demand);
  /// Fails the job if its transform is broken. Call it after answers were fitted into their
  /// columns, and after a task has ended.
  void JudgeTransform();

  /// Records why the job must end, unless it has a reason already. No call starts after that.
  void Fail(const Status& cause);
  Status failure() const;
  /// Fails once the job has.
  StopCheck stop() const;
  /// For writing a checkpoint. It fails a while after the last call of a failed job has ended.
  StopCheck checkpoint_stop() const;

  /// Since the last call.
  Costs TakeCosts();

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Time = CallClock::time_point;
  enum class Stage : uint8_t { kMake, kPrepare, kCall };
  struct Worker;
  struct Attempt;
  using AttemptPtr = std::shared_ptr<Attempt>;

  /// The workers that prepare, or those that call.
  struct Crew {
    std::deque<Request> queue;
    std::vector<std::shared_ptr<Worker>> workers;
    std::condition_variable changed;
    /// The running attempts.
    int busy = 0;
  };

  // All of these need the lock. Those that take it let go of it while they call out.
  void StartWorkers();
  /// Runs one attempt, or waits for a change until `deadline`. Gives false if the scheduler has
  /// abandoned the worker, and may be gone.
  bool Work(Lock& lock, Worker& worker, Time deadline);
  /// What this worker can start now. Otherwise it lowers `wake` to when time alone may change that.
  AttemptPtr NextAttempt(Worker& worker, Time& wake);
  AttemptPtr Begin(Stage stage, std::deque<Request>& queue, Worker& worker);
  bool Execute(Lock& lock, Worker& worker, const AttemptPtr& attempt);
  /// Takes an attempt off the running ones.
  Request End(Attempt& attempt);
  /// Gives the halves that must be tried in place of the request, if any.
  std::vector<Request> Settle(Request request, Result<Callee::Batch> values);
  void Retry(Request request, const Status& failure, double retry_after);
  void Finish(const Request& request, std::vector<Computed> answers);
  void PutFirst(std::vector<Request> requests);
  void FailLocked(const Status& cause);
  void Abandon(Lock& lock, const AttemptPtr& attempt, const Status& reason);
  void EnforceTimeout(Lock& lock);
  void Supervise(Lock& lock, const std::function<Status()>& tick);
  bool WantsMore() const { return unfinished_ < window_; }
  Crew& first_crew() { return callable_->prepares ? preparers_ : callers_; }

  const std::shared_ptr<const Callable> callable_;
  const Settings settings_;
  const bool calls_on_own_thread_;
  const int most_preparers_;
  FailedRows failed_rows_;

  /// Shared with abandoned calls, which find out under it that they must touch nothing else.
  const std::shared_ptr<std::mutex> mutex_ = std::make_shared<std::mutex>();
  int concurrency_;
  int64_t window_ = 0;
  RateLimiter rate_;
  Crew preparers_;
  Crew callers_;
  /// The thread in `Serve`, if it calls.
  const std::shared_ptr<Worker> own_worker_;
  /// When an idle caller will wake, for the next turn of the rate or of a retry.
  Time timer_ = Time::max();
  std::function<Result<std::any>(const Callee::Batch&)> prepare_;
  /// Oldest first.
  std::list<AttemptPtr> running_;
  /// These keep their places among the calls, so that a service in trouble gets fewer.
  std::multimap<Time, Request> backing_off_;
  int64_t unfinished_ = 0;
  /// Whether any call has given values.
  bool answered_ = false;
  std::condition_variable mail_;
  std::condition_variable tasks_ended_;
  Costs costs_;
  std::vector<std::string> unlogged_;

  Status failure_;
  Time failed_at_;
  bool warned_ = false;
  bool closing_ = false;
  std::atomic<bool> failed_ = false;
  std::atomic<Time> checkpoint_deadline_ = Time::max();
};

}  // namespace pennon::job
