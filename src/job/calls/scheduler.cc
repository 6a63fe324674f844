#include "job/calls/scheduler.h"

#include <algorithm>

#include <arrow/record_batch.h>

#include "base/log.h"
#include "base/task.h"

namespace pennon::job {
namespace {

constexpr auto kBetweenTicks = std::chrono::milliseconds(100);
/// Ctrl-C must act within a second, once no call is running.
constexpr auto kTimeAfterCancel = std::chrono::milliseconds(500);
/// How long a failed job waits for running calls before it says so.
constexpr auto kSilentWait = std::chrono::seconds(2);
/// How long it then waits for its checkpoint, unless the user has stopped it.
constexpr auto kLongestWait = std::chrono::seconds(30);

template <typename Work>
auto Caught(const Work& work) -> decltype(work()) {
  try {
    return CatchOutOfMemory(work);
  } catch (const std::exception& error) {
    return Status::UnknownError("the transform threw an exception: ", error.what());
  }
}

Status CheckShape(const arrow::RecordBatch* values, int64_t rows) {
  if (values == nullptr) return Status::Invalid("the transform returned nothing");
  if (values->num_rows() == rows) return Status::OK();
  if (values->num_columns() == 0) return Status::Invalid("the transform returned no columns");
  return Status::Invalid("column '", values->column_name(0), "': the transform returned ",
                         values->num_rows(), " rows for a batch of ", rows);
}

CallFailure Classify(const Status& failure) {
  if (failure.IsCancelled() || failure.IsOutOfMemory())
    return CallFailure(CallFailure::Kind::kTransform);
  if (KindOf(failure) == ErrorKind::kTimeout) return CallFailure(CallFailure::Kind::kPassing);
  const auto* said = dynamic_cast<const CallFailure*>(failure.detail().get());
  return said ? CallFailure(said->kind, said->retry_after) : CallFailure(CallFailure::Kind::kRow);
}

Scheduler::Request PartOf(const Scheduler::Request& whole, Range positions) {
  return {whole.inbox, whole.tag, whole.fragment_id,
          whole.rows.Slice(positions.begin, positions.size()),
          whole.inputs->Slice(positions.begin, positions.size())};
}

int PreparersOf(const Callee& callee, const CallLimits& limits) {
  if (!callee.prepares) return 0;
  return limits.prepare_concurrency > 0 ? limits.prepare_concurrency : Cores();
}

/// Those that run, and enough beside them that no call waits while a task writes.
int RequestsInFlight(int concurrency, int preparers) {
  return concurrency + concurrency / 4 + 2 * preparers;
}

}  // namespace

struct Scheduler::Worker {
  bool prepares = false;
  bool abandoned = false;
  /// It lives and dies on the worker's thread.
  Callee::Instance instance;
  std::thread thread;
};

struct Scheduler::Attempt {
  Stage stage;
  Request request;
  Time began;
  /// The worker that is blocked in it, unless it is an asynchronous call.
  Worker* worker;
  Callee::Cancel cancel;
  std::list<AttemptPtr>::iterator place;
  bool over = false;
  bool abandoned = false;
  /// What the call failed with after it had replied.
  Status late_failure;
};

Scheduler::Scheduler(Callable callable, Settings settings)
    : callable_(std::make_shared<Callable>(std::move(callable))),
      settings_(settings),
      calls_on_own_thread_(limits().concurrency == 1 && !limits().timeout &&
                           !callable_->asynchronous),
      most_preparers_(PreparersOf(*callable_, limits())),
      failed_rows_(settings.max_errors),
      own_worker_(std::make_shared<Worker>()) {
  ShareLimits(1);
}

Scheduler::~Scheduler() {
  Lock lock(*mutex_);
  closing_ = true;
  lock.unlock();
  for (Crew* crew : {&preparers_, &callers_}) {
    crew->changed.notify_all();
    for (const auto& worker : crew->workers) worker->thread.join();
  }
}

int Scheduler::BatchesInFlight(const Callee& callee, const CallLimits& limits) {
  // Single rows come in small batches, so that the calls have most of the memory.
  constexpr int kForSingleRows = 16;
  if (callee.per_row) return kForSingleRows;
  return RequestsInFlight(limits.concurrency, PreparersOf(callee, limits));
}

void Scheduler::ShareLimits(int sharers) {
  const Lock lock(*mutex_);
  // Another process may just have made a call, so even the first one here waits for its turn.
  if (window_ > 0 && rate_.next() < Time()) rate_.NoteCall(CallClock::now());
  concurrency_ = std::max(1, limits().concurrency / sharers);
  window_ = RequestsInFlight(concurrency_, most_preparers_) + 2 * settings_.submitters +
            (callable_->per_row ? concurrency_ : 0);
  if (limits().rate_limit) rate_.SetRate(*limits().rate_limit / sharers);
  if (unfinished_ > 0) StartWorkers();
  callers_.changed.notify_all();
}

Status Scheduler::Serve(const std::function<Status()>& tasks, const std::function<Status()>& tick) {
  bool ended = false;
  const std::jthread runner([&] {
    const Status status = CatchOutOfMemory(tasks);
    const Lock lock(*mutex_);
    if (!status.ok()) FailLocked(status);
    ended = true;
    (calls_on_own_thread_ ? callers_.changed : tasks_ended_).notify_all();
  });
  Lock lock(*mutex_);
  for (Time next = CallClock::now() + kBetweenTicks; !ended || !running_.empty();) {
    if (calls_on_own_thread_) {
      Work(lock, *own_worker_, next);
    } else {
      const auto longest = ToDuration(std::max(limits().timeout.value_or(1) / 8, 0.001));
      tasks_ended_.wait_until(lock, std::min(next, CallClock::now() + longest));
      EnforceTimeout(lock);
    }
    if (CallClock::now() < next) continue;
    Supervise(lock, tick);
    next = CallClock::now() + kBetweenTicks;
  }
  const std::vector<std::string> lines = std::exchange(unlogged_, {});
  lock.unlock();
  for (const std::string& line : lines) Log(LogLevel::kInfo, line);
  return failure();
}

void Scheduler::EnforceTimeout(Lock& lock) {
  const Time now = CallClock::now();
  const auto is_late = [&](const AttemptPtr& attempt) {
    return attempt->stage != Stage::kMake && now >= attempt->began + ToDuration(*limits().timeout);
  };
  while (limits().timeout) {
    const auto late = std::ranges::find_if(running_, is_late);
    if (late == running_.end()) break;
    const Status reason = Status::IOError("the transform did not answer within its timeout");
    Abandon(lock, AttemptPtr(*late), WithKind(ErrorKind::kTimeout, reason));
  }
}

void Scheduler::Supervise(Lock& lock, const std::function<Status()>& tick) {
  const Time now = CallClock::now();
  const Status failure = failure_;
  const bool can_abandon = callable_->outlives_job || limits().timeout;
  const bool waiting = !failure.ok() && !running_.empty() && can_abandon;
  const bool warns = waiting && now > failed_at_ + kSilentWait && !std::exchange(warned_, true);
  const size_t calls = running_.size();
  const std::vector<std::string> lines = std::exchange(unlogged_, {});
  lock.unlock();
  for (const std::string& line : lines) Log(LogLevel::kInfo, line);
  if (warns) {
    Log(LogLevel::kWarning, "The job is stopping",
        failure.IsCancelled() ? "" : " after " + DescribeFailure(failure), ", and waits for ",
        calls, calls == 1 ? " call" : " calls", " of the transform. Ctrl-C ends it now.");
  }
  const Status status = !failure.IsCancelled() || waiting ? tick() : Status::OK();
  lock.lock();

  if (!status.ok()) FailLocked(status);
  if (status.IsCancelled() && !failure_.IsCancelled()) failure_ = status;
  const bool hopeless = callable_->asynchronous && !settings_.checkpoints;
  if (waiting && (status.IsCancelled() || hopeless)) {
    while (!running_.empty()) Abandon(lock, AttemptPtr(running_.front()), failure_);
  }
  if (!failure_.ok() && running_.empty()) {
    const Time end = CallClock::now() + (failure_.IsCancelled() ? kTimeAfterCancel : kLongestWait);
    checkpoint_deadline_ = std::min(checkpoint_deadline_.load(), end);
  }
}

void Scheduler::Abandon(Lock& lock, const AttemptPtr& attempt, const Status& reason) {
  attempt->abandoned = true;
  if (Worker* worker = attempt->worker) {
    worker->abandoned = true;
    worker->thread.detach();
    std::erase_if((worker->prepares ? preparers_ : callers_).workers,
                  [worker](const auto& each) { return each.get() == worker; });
  }
  Settle(End(*attempt), reason);
  if (failure_.ok()) StartWorkers();
  const Callee::Cancel cancel = std::move(attempt->cancel);
  lock.unlock();
  if (cancel) cancel();
  lock.lock();
}

void Scheduler::StartWorkers() {
  const int callers = calls_on_own_thread_ ? 0 : callable_->asynchronous ? 1 : concurrency_;
  for (const auto& [crew, count] :
       {std::pair(&callers_, callers), {&preparers_, most_preparers_}}) {
    while (std::ssize(crew->workers) < count) {
      const auto worker = std::make_shared<Worker>(Worker{.prepares = crew == &preparers_});
      try {
        worker->thread = std::thread([this, worker, mutex = mutex_] {
          Lock lock(*mutex);
          while (!closing_ && Work(lock, *worker, CallClock::now() + std::chrono::hours(1))) {
          }
          lock.unlock();
          worker->instance = {};
        });
      } catch (const std::system_error& error) {
        // The count is only a ceiling.
        if (crew->workers.empty()) FailLocked(Status::OutOfMemory("no thread: ", error.what()));
        break;
      }
      crew->workers.push_back(worker);
    }
  }
}

void Scheduler::Submit(Request request) {
  failed_rows_.NoteSubmitted(request.fragment_id, request.rows);
  std::vector<Request> parts;
  for (int64_t row = 0; callable_->per_row && row < request.rows.size(); ++row) {
    parts.push_back(PartOf(request, {row, row + 1}));
  }
  if (parts.empty()) parts.push_back(std::move(request));
  const Lock lock(*mutex_);
  StartWorkers();
  if (!failure_.ok()) return;
  parts[0].inbox->unfinished += std::ssize(parts);
  unfinished_ += std::ssize(parts);
  std::ranges::move(parts, std::back_inserter(first_crew().queue));
  preparers_.changed.notify_one();
  callers_.changed.notify_one();
}

void Scheduler::CallHere(Request request) {
  failed_rows_.NoteSubmitted(request.fragment_id, request.rows);
  const Callee::Instance instance = *callable_->make();
  Lock lock(*mutex_);
  ++request.inbox->unfinished;
  ++unfinished_;
  for (std::vector<Request> stack = {std::move(request)}; !stack.empty();) {
    Request next = std::move(stack.back());
    stack.pop_back();
    Result<Callee::Batch> values = failure_.ok() ? Status::Invalid("no reply") : failure_;
    const Time began = CallClock::now();
    const bool calls = failure_.ok();
    lock.unlock();
    const Status thrown = Caught([&] {
      if (calls) instance.call(next.inputs, {}, [&](auto reply) { values = std::move(reply); });
      return Status::OK();
    });
    lock.lock();
    costs_.seconds += std::chrono::duration<double>(CallClock::now() - began).count();
    std::vector<Request> halves = Settle(std::move(next), thrown.ok() ? std::move(values) : thrown);
    std::move(halves.rbegin(), halves.rend(), std::back_inserter(stack));
  }
}

bool Scheduler::Work(Lock& lock, Worker& worker, Time deadline) {
  Crew& crew = worker.prepares ? preparers_ : callers_;
  Time wake = deadline;
  if (const AttemptPtr attempt = NextAttempt(worker, wake)) {
    crew.changed.notify_one();  // There may be work for another, or a timer to take over.
    return Execute(lock, worker, attempt);
  }
  // One timer serves all, or hundreds of threads would wake for each turn.
  const bool keeps_time = wake < std::min(deadline, timer_);
  if (keeps_time) timer_ = wake;
  crew.changed.wait_until(lock, keeps_time ? wake : deadline);
  if (keeps_time && timer_ == wake) timer_ = Time::max();
  return true;
}

Scheduler::AttemptPtr Scheduler::NextAttempt(Worker& worker, Time& wake) {
  if (worker.prepares) {
    const int64_t ahead = std::ssize(callers_.queue) + preparers_.busy;
    const bool can =
        prepare_ && !preparers_.queue.empty() && ahead < concurrency_ + most_preparers_;
    return can ? Begin(Stage::kPrepare, preparers_.queue, worker) : nullptr;
  }
  const Time now = CallClock::now();
  while (!backing_off_.empty() && backing_off_.begin()->first <= now) {
    PutFirst({std::move(backing_off_.extract(backing_off_.begin()).mapped())});
  }
  if (!backing_off_.empty()) wake = std::min(wake, backing_off_.begin()->first);
  if (!preparers_.queue.empty() && !prepare_ && callers_.busy == 0) {
    return Begin(Stage::kMake, preparers_.queue, worker);
  }
  if (callers_.queue.empty() || callers_.busy + std::ssize(backing_off_) >= concurrency_) {
    return nullptr;
  }
  if (now < rate_.next()) {
    wake = std::min(wake, rate_.next());
    return nullptr;
  }
  if (!worker.instance.call) return Begin(Stage::kMake, callers_.queue, worker);
  rate_.NoteCall(now);
  preparers_.changed.notify_one();
  return Begin(Stage::kCall, callers_.queue, worker);
}

Scheduler::AttemptPtr Scheduler::Begin(Stage stage, std::deque<Request>& queue, Worker& worker) {
  const bool blocks = stage != Stage::kCall || !callable_->asynchronous;
  // Until a call succeeds, the halves of the first batch go first, to show a broken transform soon.
  const auto place = [](const Request& each) {
    return std::pair(each.fragment_id, each.rows.bounds().begin);
  };
  const bool in_order = failed_rows_.skips() && !answered_ && !callable_->per_row;
  const auto next = in_order ? std::ranges::min_element(queue, {}, place) : queue.begin();
  auto attempt = std::make_shared<Attempt>(
      Attempt{stage, std::move(*next), CallClock::now(), blocks ? &worker : nullptr});
  queue.erase(next);
  attempt->place = running_.insert(running_.end(), attempt);
  ++(stage == Stage::kPrepare ? preparers_ : callers_).busy;
  return attempt;
}

Scheduler::Request Scheduler::End(Attempt& attempt) {
  Crew& crew = attempt.stage == Stage::kPrepare ? preparers_ : callers_;
  --crew.busy;
  if (attempt.worker == nullptr || attempt.abandoned) crew.changed.notify_one();
  costs_.seconds += std::chrono::duration<double>(CallClock::now() - attempt.began).count();
  attempt.over = true;
  running_.erase(attempt.place);
  return std::move(attempt.request);
}

// Between the unlock and the look at `abandoned`, the scheduler may be destroyed.
bool Scheduler::Execute(Lock& lock, Worker& worker, const AttemptPtr& attempt) {
  const Callee::Batch inputs = attempt->request.inputs;
  if (attempt->stage == Stage::kCall) {
    const Callee::Reply reply = [this, attempt, mutex = mutex_](Result<Callee::Batch> values) {
      const Lock held(*mutex);
      if (attempt->over) {
        attempt->late_failure &= values.status();
        return;
      }
      attempt->cancel = nullptr;  // It may hold this function.
      PutFirst(Settle(End(*attempt), std::move(values)));
    };
    std::any prepared = std::exchange(attempt->request.prepared, {});
    lock.unlock();
    Result<Callee::Cancel> cancel = Caught(
        [&]() -> Result<Callee::Cancel> { return worker.instance.call(inputs, prepared, reply); });
    prepared.reset();
    if (!cancel.ok()) reply(cancel.status());
    if (attempt->worker != nullptr) reply(Callee::Batch());
    lock.lock();
    if (attempt->worker != nullptr && !worker.abandoned && !attempt->late_failure.ok()) {
      FailLocked(attempt->late_failure);
    }
    if (cancel.ok() && !attempt->over) attempt->cancel = *cancel;
    if (cancel.ok() && attempt->abandoned && *cancel) {
      lock.unlock();
      (*cancel)();
      lock.lock();
    }
    return !worker.abandoned;
  }

  const auto callable = callable_;
  const auto prepare = prepare_;
  std::any prepared;
  lock.unlock();
  const Status status = attempt->stage == Stage::kMake
                            ? Caught(callable->make).Value(&worker.instance)
                            : Caught([&] { return prepare(inputs); }).Value(&prepared);
  lock.lock();
  if (worker.abandoned) return false;
  Request request = End(*attempt);
  if (attempt->stage == Stage::kMake) {
    const bool whole = worker.instance.call && (worker.instance.prepare || !callable->prepares);
    const Status made = status.ok() && !whole ? Status::Invalid("the transform is empty") : status;
    if (!made.ok()) FailLocked(AtRows(made, request.fragment_id, request.rows));
  }
  if (!status.ok() || !failure_.ok()) {
    PutFirst(Settle(std::move(request), failure_ & status));
  } else if (attempt->stage == Stage::kPrepare) {
    request.prepared = std::move(prepared);
    callers_.queue.push_back(std::move(request));
    callers_.changed.notify_one();
  } else if (callable->prepares && !prepare_) {
    prepare_ = worker.instance.prepare;
    PutFirst({std::move(request)});
  } else {
    callers_.queue.push_front(std::move(request));
  }
  return true;
}

std::vector<Scheduler::Request> Scheduler::Settle(Request request, Result<Callee::Batch> values) {
  const int64_t count = request.rows.size();
  const auto fail = [&](const Status& cause) {
    FailLocked(AtRows(cause, request.fragment_id, request.rows));
    Finish(request, {});
  };
  if (values.ok()) {
    const int64_t answered = callable_->puts_off ? (*values)->num_rows() : count;
    if (const Status shape = CheckShape(values->get(), answered); !shape.ok()) {
      fail(shape);
      return {};
    }
    answered_ = true;
    std::vector<Computed> answers = {{request.rows.Slice(0, answered), *std::move(values)}};
    if (answered < count) {
      Request rest = PartOf(request, {answered, count});
      answers.push_back({.rows = std::move(rest.rows), .put_off = std::move(rest.inputs)});
    }
    Finish(request, std::move(answers));
    return {};
  }

  const Status& failure = values.status();
  const CallFailure fault = Classify(failure);
  if (!failure_.ok() || fault.kind == CallFailure::Kind::kTransform) {
    fail(failure);
  } else if (fault.kind == CallFailure::Kind::kPassing) {
    Retry(std::move(request), failure, fault.retry_after);
  } else if (count > 1 && failed_rows_.skips()) {
    ++request.inbox->unfinished;
    ++unfinished_;
    return {PartOf(request, {0, count / 2}), PartOf(request, {count / 2, count})};
  } else if (const Status no =
                 failed_rows_.Skip(request.fragment_id, request.rows.bounds().begin, failure);
             !no.ok()) {
    fail(no);
  } else {
    Finish(request, {{request.rows, nullptr, DescribeFailure(failure)}});
    if (const Status verdict = failed_rows_.CheckNotBroken(); !verdict.ok()) FailLocked(verdict);
  }
  return {};
}

void Scheduler::Retry(Request request, const Status& failure, double retry_after) {
  const auto wait = Backoff(request.retries, retry_after);
  if (!wait || request.retries >= limits().retries) {
    const Status lasting =
        wait ? In(failure, "try ", request.retries + 1, ", the last that retries allows")
             : In(failure, "the service has asked for a wait of more than an hour");
    FailLocked(AtRows(lasting, request.fragment_id, request.rows));
    return Finish(request, {});
  }
  ++costs_.retries;
  const Status note =
      Status::Invalid("retry ", ++request.retries, " in ",
                      std::chrono::duration_cast<std::chrono::milliseconds>(*wait).count(),
                      " ms, after ", DescribeFailure(failure));
  unlogged_.push_back(AtRows(note, request.fragment_id, request.rows).message());
  backing_off_.emplace(CallClock::now() + *wait, std::move(request));
  callers_.changed.notify_one();
}

void Scheduler::Finish(const Request& request, std::vector<Computed> answers) {
  for (Computed& each : answers) request.inbox->answers.push_back({request.tag, std::move(each)});
  --request.inbox->unfinished;
  --unfinished_;
  mail_.notify_all();
}

void Scheduler::PutFirst(std::vector<Request> requests) {
  if (requests.empty()) return;
  Crew& crew = first_crew();
  std::move(requests.rbegin(), requests.rend(), std::front_inserter(crew.queue));
  crew.changed.notify_one();
}

Scheduler::Mail Scheduler::Collect(Inbox& inbox, bool wait, bool or_demand) {
  Lock lock(*mutex_);
  mail_.wait_for(lock, kBetweenTicks, [&] {
    if (!wait || !inbox.answers.empty()) return true;
    return or_demand && failure_.ok() ? WantsMore() : inbox.unfinished == 0;
  });
  return {std::exchange(inbox.answers, {}), inbox.unfinished == 0, WantsMore()};
}

void Scheduler::JudgeTransform() {
  if (const Status verdict = failed_rows_.CheckNotBroken(); !verdict.ok()) Fail(verdict);
}

void Scheduler::Fail(const Status& cause) {
  const Lock lock(*mutex_);
  FailLocked(cause);
}

void Scheduler::FailLocked(const Status& cause) {
  if (!failure_.ok()) return;
  failure_ = cause;
  failed_at_ = CallClock::now();
  failed_ = true;
  for (const auto& [due, request] : std::exchange(backing_off_, {})) Finish(request, {});
  for (Crew* crew : {&preparers_, &callers_}) {
    for (const Request& request : std::exchange(crew->queue, {})) Finish(request, {});
  }
  mail_.notify_all();
}

Status Scheduler::failure() const {
  if (!failed_) return Status::OK();
  const Lock lock(*mutex_);
  return failure_;
}

StopCheck Scheduler::stop() const {
  return StopCheck(
      [this] { return failed_ ? Status::Cancelled("the job has failed") : Status::OK(); });
}

StopCheck Scheduler::checkpoint_stop() const {
  return StopCheck([this] {
    const bool over = failed_ && CallClock::now() >= checkpoint_deadline_.load();
    return over ? Status::Cancelled("the job was stopped") : Status::OK();
  });
}

Scheduler::Costs Scheduler::TakeCosts() {
  const Lock lock(*mutex_);
  return std::exchange(costs_, {});
}

}  // namespace pennon::job
