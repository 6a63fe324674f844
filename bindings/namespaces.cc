#include <chrono>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "base/fork_safe_mutex.h"
#include "bindings.h"
#include "pennon/catalog.h"
#include "pennon/directory_namespace.h"

namespace pennon::python {
namespace {

using Seconds = std::chrono::duration<double>;

Seconds Now() { return std::chrono::system_clock::now().time_since_epoch(); }

/// One of Pennon's own exceptions, as a status that needs no GIL; OK for any other.
Status PlainStatus(const nb::python_error& error) {
  const nb::module_ errors = nb::module_::import_("pennon.errors");
  if (!error.matches(errors.attr("PennonError"))) return Status::OK();
  const std::string message = nb::str(error.value()).c_str();
  if (error.matches(errors.attr("InvalidInputError"))) return Status::Invalid(message);
  if (error.matches(errors.attr("UnsupportedError"))) return Status::NotImplemented(message);
  if (error.matches(errors.attr("CommitUnknownError"))) return CommitUnknown(message);
  return Status::IOError(message);
}

/// A catalog that Python serves. Python pushes the credentials, so that no request waits for the
/// GIL; and nothing of Python's is owned, so that any thread can destroy this.
class PythonCatalog final : public Catalog {
 public:
  /// `versions` is None unless they are managed. It must live as long as the engine uses this.
  explicit PythonCatalog(nb::handle versions)
      : versions_(versions.is_none() ? nb::handle() : versions) {}

  /// `expiry` is in Unix seconds. Past it, requests wait up to `patience` seconds for the next
  /// push.
  void Push(StorageOptions options, std::optional<double> expiry, double patience) {
    const std::lock_guard lock(mutex_);
    options_ = std::move(options);
    expiry_ = expiry ? Seconds(*expiry) : Seconds::max();
    patience_ = Seconds(patience);
    give_up_.reset();
    trouble_ = "the namespace has not answered";
  }

  void ReportTrouble(std::string trouble) {
    const std::lock_guard lock(mutex_);
    trouble_ = std::move(trouble);
  }

  Result<StorageOptions> VendedOptions() override {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
      const std::lock_guard lock(mutex_);
      const Seconds now = Now();
      if (now < expiry_) return options_;
      if (!give_up_) give_up_ = now + patience_;
      if (now >= *give_up_) {
        return Status::IOError("the table's credentials expired and were not renewed: ", trouble_);
      }
    }
  }

  bool manages_versions() const override { return versions_.is_valid(); }

  Result<std::vector<CatalogVersion>> ListVersions(bool only_latest) override {
    const Gil gil;
    try {
      std::vector<CatalogVersion> versions;
      std::vector<std::pair<int64_t, std::string>> listed;
      if (!nb::try_cast(Call("list", only_latest), listed)) {
        return Status::IOError("the namespace listed a version that is not a number and a path");
      }
      for (auto& [version, path] : listed) versions.push_back({version, std::move(path)});
      return versions;
    } catch (nb::python_error& error) {
      ARROW_RETURN_NOT_OK(PlainStatus(error));
      return Carry(std::move(error));
    }
  }

  Result<Reply> CreateVersion(const StagedVersion& staged) override {
    const Gil gil;
    try {
      const nb::object created = Call("create", staged.version, staged.manifest_path,
                                      staged.manifest_size, staged.naming_scheme);
      return Reply{created.is(nb::bool_(true)) ? Answer::kCreated : Answer::kTaken};
    } catch (const nb::python_error& error) {
      const Status status = PlainStatus(error);
      if (status.ok()) {
        // The request may be on its way, so Ctrl-C must wait until the files have been spared.
        if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
        return Status::Cancelled("the call to the namespace was interrupted");
      }
      if (KindOf(status) == ErrorKind::kCommitUnknown) return status;
      return Reply{Answer::kRefused, status};
    }
  }

 private:
  struct Gil {
    Gil() : state(ParkAtShutdown(PyGILState_Ensure)) {}
    Gil(const Gil&) = delete;
    Gil& operator=(const Gil&) = delete;
    ~Gil() { PyGILState_Release(state); }

    const PyGILState_STATE state;
  };

  template <typename... Args>
  nb::object Call(const char* method, const Args&... args) const {
    return ParkAtShutdown([&] { return versions_.attr(method)(args...); });
  }

  const nb::handle versions_;
  ForkSafeMutex mutex_;
  StorageOptions options_;
  Seconds expiry_ = Seconds::max();
  Seconds patience_{};
  std::optional<Seconds> give_up_;
  std::string trouble_;
};

/// Python's share in a catalog, from which it can tell whether the engine still has one.
struct CatalogShare {
  std::shared_ptr<PythonCatalog> catalog;
};

}  // namespace

void BindNamespaces(nb::module_& module) {
  nb::class_<CatalogShare>(module, "Catalog")
      .def(
          "__init__",
          [](CatalogShare* self, nb::handle versions) {
            new (self) CatalogShare{std::make_shared<PythonCatalog>(versions)};
          },
          nb::arg("versions").none())
      .def("serve", [](const CatalogShare& self, Access& access) { access.catalog = self.catalog; })
      .def_prop_ro("in_use", [](const CatalogShare& self) { return self.catalog.use_count() > 1; })
      .def(
          "push",
          [](const CatalogShare& self, StorageOptions options, std::optional<double> expiry,
             double patience) { self.catalog->Push(std::move(options), expiry, patience); },
          nb::arg("options"), nb::arg("expiry").none(), nb::arg("patience"))
      .def("report_trouble", [](const CatalogShare& self, std::string trouble) {
        self.catalog->ReportTrouble(std::move(trouble));
      });

  using Id = std::vector<std::string>;
  nb::class_<DirectoryNamespace>(module, "DirectoryNamespace")
      .def_static("open",
                  [](const StorageOptions& properties, const StorageOptions& storage_options) {
                    return Unwrap(DirectoryNamespace::Open(properties, storage_options));
                  })
      .def_prop_ro("storage_options", &DirectoryNamespace::storage_options)
      .def("find", [](const DirectoryNamespace& self,
                      const Id& id) { return Released([&] { return self.Find(id); }); })
      .def(
          "declare",
          [](const DirectoryNamespace& self, const Id& id,
             const std::optional<std::string>& location) {
            return Released([&] { return self.Declare(id, location); });
          },
          nb::arg("id"), nb::arg("location").none());
}

}  // namespace pennon::python
