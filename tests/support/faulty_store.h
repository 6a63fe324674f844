// A local store, under `faulty://`, whose calls fail as a test says. Under `faulty-remote://` it
// passes for an object store, to which Pennon sends several requests at once.
#pragma once

#include <fstream>
#include <functional>
#include <mutex>

#include "io/local_store.h"
#include "io/remote/traits.h"
#include "support/quick.h"

namespace pennon::testing {

enum class Fault : uint8_t {
  /// The call fails, without effect.
  kOnce,
  /// So do all later ones.
  kForGood,
  /// From the call on, whatever needs space fails.
  kFullDisk,
  /// The call has its effect, but fails.
  kLostReply,
  /// And then all later ones fail.
  kLostReplyForGood,
  /// All calls fail from then on, and whatever was not made durable turns to garbage.
  kPowerCut,
};

inline std::vector<Fault> FaultsToTry() {
  using enum Fault;
  if (test::Quick()) return {kOnce, kForGood};
  return {kOnce, kForGood, kFullDisk, kLostReply, kLostReplyForGood, kPowerCut};
}

/// Counts the calls of all faulty stores. Thread-safe.
class Faults {
 public:
  enum class Call : uint8_t { kRead, kWrite, kDelete };

  static Faults& Get() {
    static Faults faults;
    return faults;
  }

  /// Call number `at` fails, counting from 1.
  void Arm(Fault fault, int64_t at) {
    const std::lock_guard lock(mutex_);
    state_ = {.fault = fault, .countdown = at};
  }

  /// No call fails, but `rival` runs just before call number `at`.
  void Interrupt(int64_t at, std::function<void()> rival) {
    const std::lock_guard lock(mutex_);
    state_ = {.countdown = at, .rival = std::move(rival)};
  }

  /// Lets all later calls succeed.
  void Heal() {
    const std::lock_guard lock(mutex_);
    state_.fault = Fault::kOnce;
    state_.countdown = fired() ? 0 : INT64_MAX;
  }

  bool fired() const { return state_.countdown <= 0; }
  bool delete_failed() const { return state_.delete_failed; }

  /// Runs `call` unless it is to fail without effect. `lost` is what a lost reply gives.
  template <typename Work>
  auto Run(Call kind, const Work& call, const Status& lost = Failure()) -> decltype(call()) {
    std::unique_lock lock(mutex_);
    const int64_t left = --state_.countdown;
    if (left == 0 && state_.rival) {
      const std::function<void()> rival = state_.rival;
      lock.unlock();
      rival();
      return call();
    }
    const Fault fault = state_.fault;
    const bool lasts = fault != Fault::kOnce && fault != Fault::kLostReply;
    if (left > 0 || (left < 0 && !lasts) || (fault == Fault::kFullDisk && kind != Call::kWrite)) {
      lock.unlock();
      return call();
    }
    state_.delete_failed = state_.delete_failed || kind == Call::kDelete;
    lock.unlock();
    if (left < 0 || (fault != Fault::kLostReply && fault != Fault::kLostReplyForGood))
      return Failure();
    ARROW_UNUSED(call());
    return lost;
  }

  void SetDurable(const std::string& path, bool durable) {
    const std::lock_guard lock(mutex_);
    state_.durable[path] = durable;
  }

  /// Call when the operation has returned.
  void LoseUnsyncedWrites() {
    for (const auto& [path, durable] : state_.durable) {
      if (!durable && state_.fault == Fault::kPowerCut && fired()) std::ofstream(path) << "garbage";
    }
  }

  static Status Failure() { return Status::IOError("an injected fault"); }

 private:
  struct State {
    Fault fault = Fault::kOnce;
    int64_t countdown = INT64_MAX;
    bool delete_failed = false;
    std::map<std::string, bool> durable;
    std::function<void()> rival;
  };

  std::mutex mutex_;
  State state_;
};

class FaultyStore final : public io::Store {
 public:
  FaultyStore(std::shared_ptr<io::Store> real, std::string scheme)
      : real_(std::move(real)), scheme_(std::move(scheme)) {}

  static void Register() {
    for (const std::string scheme : {"faulty", "faulty-remote"}) {
      io::RegisterScheme(scheme,
                         [scheme](const std::string& uri, const StorageOptions& options,
                                  std::shared_ptr<io::Traffic> traffic) -> Result<io::Location> {
                           ARROW_ASSIGN_OR_RAISE(io::Location real,
                                                 io::LocateLocal(uri, options, std::move(traffic)));
                           return io::Location{std::make_shared<FaultyStore>(real.store, scheme),
                                               real.path};
                         });
    }
  }

  std::string Name(const std::string& path) const override { return scheme_ + "://" + path; }
  io::Traits traits() const override {
    return scheme_ == "faulty" ? real_->traits() : io::kRemoteTraits;
  }

  Result<std::shared_ptr<io::ReadableFile>> Open(const std::string& path,
                                                 std::optional<int64_t> size) override {
    ARROW_ASSIGN_OR_RAISE(auto file,
                          Faults::Get().Run(kRead, [&] { return real_->Open(path, size); }));
    return std::make_shared<Readable>(std::move(file));
  }
  Result<io::FileStatus> Stat(const std::string& path) override {
    return Faults::Get().Run(kRead, [&] { return real_->Stat(path); });
  }
  Result<std::vector<io::Entry>> List(const std::string& directory) override {
    return Faults::Get().Run(kRead, [&] { return real_->List(directory); });
  }
  Result<std::unique_ptr<io::WritableFile>> Create(const std::string& path) override {
    ARROW_ASSIGN_OR_RAISE(auto file,
                          Faults::Get().Run(kWrite, [&] { return real_->Create(path); }));
    Faults::Get().SetDurable(path, false);
    return std::make_unique<Writable>(path, std::move(file));
  }
  Status Replace(const std::string& path, Bytes bytes, bool durable) override {
    return Faults::Get().Run(kWrite, [&] {
      Faults::Get().SetDurable(path, durable);
      return real_->Replace(path, bytes, durable);
    });
  }
  Result<bool> CreateIfAbsent(const std::string& path, Bytes bytes) override {
    return Faults::Get().Run(
        kWrite, [&] { return real_->CreateIfAbsent(path, bytes); },
        WithKind(ErrorKind::kCommitUnknown, Faults::Failure()));
  }
  Status Link(const std::string& from, const std::string& to) override {
    return Faults::Get().Run(kWrite, [&] { return real_->Link(from, to); });
  }
  Status Delete(const std::string& path) override {
    return Faults::Get().Run(kDelete, [&] { return real_->Delete(path); });
  }
  void Prune(const std::string& directory) override { real_->Prune(directory); }

 private:
  using enum Faults::Call;

  class Readable final : public io::ReadableFile {
   public:
    explicit Readable(std::shared_ptr<io::ReadableFile> real) : real_(std::move(real)) {}
    const std::string& name() const override { return real_->name(); }
    int64_t size() const override { return real_->size(); }
    io::Traits traits() const override { return real_->traits(); }
    Status Read(int64_t offset, std::span<const io::Target> targets) override {
      return Faults::Get().Run(kRead, [&] { return real_->Read(offset, targets); });
    }

   private:
    std::shared_ptr<io::ReadableFile> real_;
  };

  class Writable final : public io::WritableFile {
   public:
    Writable(std::string path, std::unique_ptr<io::WritableFile> real)
        : path_(std::move(path)), real_(std::move(real)) {}
    Status Append(Bytes bytes) override {
      return Faults::Get().Run(kWrite, [&] { return real_->Append(bytes); });
    }
    Status Close() override {
      return Faults::Get().Run(kWrite, [&] {
        Faults::Get().SetDurable(path_, true);
        return real_->Close();
      });
    }

   private:
    std::string path_;
    std::unique_ptr<io::WritableFile> real_;
  };

  std::shared_ptr<io::Store> real_;
  const std::string scheme_;
};

}  // namespace pennon::testing
