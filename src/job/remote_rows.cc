#include "job/remote_rows.h"

#include "base/random.h"
#include "job/attempt.h"
#include "job/checkpoint.h"
#include "job/fragment_task.h"
#include "job/links.h"
#include "table/write/write_table.h"

namespace pennon::job {
namespace {

using table::Fragment;

constexpr int64_t kCacheBytes = 128 << 20;

/// What the workers need of `DataSettings`, and the size of a fragment.
struct Order {
  Spec spec;
  int64_t rows = 0;
  int64_t bytes = 0;
};

/// Has `work` make fragments in a folder, which it is told of as bytes, and links their files.
Status InFolder(const table::Storage& storage, int64_t version, Envelope::Work kind,
                const Order& order, io::UncommittedFiles& files, const StopCheck& stop,
                const std::function<Result<std::vector<Fragment*>>(const std::string&)>& work) {
  const Charter charter{kind == Envelope::Work::kWrite ? "write" : "compact_files", {}, order.spec};
  ARROW_ASSIGN_OR_RAISE(const auto folder,
                        table::JobFolder::Create(storage, version, "", charter.Serialize()));
  const Status status = CatchOutOfMemory([&] {
    proto::Writer body;
    body.Sub(1, order.spec.Serialize()).Int(2, order.rows).Int(3, order.bytes);
    ARROW_ASSIGN_OR_RAISE(const auto fragments,
                          work(Envelope::For(kind, folder, body.Finish()).Serialize()));
    std::vector<table::DataFile*> made;
    for (Fragment* fragment : fragments) {
      for (table::DataFile& file : fragment->files) made.push_back(&file);
    }
    ARROW_RETURN_NOT_OK(folder.Recheck());
    return Links(folder.home(), storage, RandomUuid(), files).Make(made, stop);
  });
  ARROW_UNUSED(Abort(folder));  // Or else a cleanup does it.
  return status;
}

Result<std::vector<Fragment>> FragmentsOf(const TaskResult& result) {
  std::vector<Fragment> fragments;
  for (const std::string& item : result.items) {
    ARROW_ASSIGN_OR_RAISE(fragments.emplace_back(), Fragment::Parse(item));
  }
  return fragments;
}

using Make = std::function<Result<std::vector<Fragment>>(const table::DataSettings&, const Order&,
                                                         io::UncommittedFiles&)>;

Result<TaskResult> AsWorker(const Envelope& job, const Access& access, const StopCheck& stop,
                            const Make& make) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(job.body);
  Order order{.rows = static_cast<int64_t>(root.Int(2)),
              .bytes = static_cast<int64_t>(root.Int(3))};
  ARROW_ASSIGN_OR_RAISE(order.spec, Spec::Parse(root.Text(1)));
  ARROW_RETURN_NOT_OK(parser.Check("a job"));
  if (order.rows < 1) return Corrupt("a job is cut short");
  ARROW_ASSIGN_OR_RAISE(const auto folder, job.Open(access, kCacheBytes));
  const table::DataSettings settings{
      folder.table(),
      order.spec.targets,
      {.version = order.spec.file_version, .stop = stop, .blobs = order.spec.blobs},
      folder.home()};
  io::UncommittedFiles files;
  ARROW_ASSIGN_OR_RAISE(const auto fragments, make(settings, order, files));
  files.Release();
  TaskResult result;
  for (const Fragment& fragment : fragments) result.items.push_back(fragment.Serialize());
  return result;
}

}  // namespace

Result<table::Snapshot> WriteFromParts(const table::Storage& storage, const arrow::Schema& schema,
                                       const WriteElsewhere& write_parts,
                                       const WriteOptions& options) {
  const auto make = [&](const table::Snapshot& start, const table::DataSettings& settings,
                        io::UncommittedFiles& files) -> Result<std::vector<Fragment>> {
    std::vector<Fragment> fragments;
    const auto work = [&](const std::string& job) -> Result<std::vector<Fragment*>> {
      ARROW_ASSIGN_OR_RAISE(const auto parts, write_parts(job));
      for (const std::string& part : parts) {
        ARROW_ASSIGN_OR_RAISE(const TaskResult result, TaskResult::Parse(part));
        ARROW_ASSIGN_OR_RAISE(auto some, FragmentsOf(result));
        std::ranges::move(some, std::back_inserter(fragments));
      }
      std::vector<Fragment*> all;
      all.reserve(fragments.size());
      for (Fragment& fragment : fragments) all.push_back(&fragment);
      return all;
    };
    const Order order{{.file_version = settings.options.version,
                       .targets = settings.fields,
                       .blobs = options.blobs},
                      options.max_rows_per_file,
                      options.max_bytes_per_file};
    ARROW_RETURN_NOT_OK(InFolder(settings.storage, start.version(), Envelope::Work::kWrite, order,
                                 files, options.stop, work));
    return fragments;
  };
  return table::WriteTable(storage, schema, make, options);
}

Result<TaskResult> WriteRows(const Envelope& job, arrow::RecordBatchReader& data,
                             const Access& access, const StopCheck& stop) {
  if (job.work != Envelope::Work::kWrite) return Status::Invalid("these bytes are not a write");
  return AsWorker(job, access, stop, [&](const auto& settings, const Order& order, auto& files) {
    return table::WriteFragments(
        settings, data, {.max_rows_per_file = order.rows, .max_bytes_per_file = order.bytes},
        files);
  });
}

Result<table::Compacted> CompactElsewhere(const table::Snapshot& snapshot,
                                          const CompactionOptions& options,
                                          const Executor& executor) {
  const auto rewrite = [&](std::span<table::RewriteGroup> groups, io::UncommittedFiles& files) {
    const auto work = [&](const std::string& job) -> Result<std::vector<Fragment*>> {
      TaskSet set{.job = job, .tick = [&] { return options.stop.Poll(); }};
      for (size_t i = 0; i < groups.size(); ++i) {
        proto::Writer task;
        for (const table::FragmentEntry& entry : groups[i].before) task.Sub(1, entry.bytes());
        set.tasks.push_back(task.Int(2, i).Finish());
      }
      RowSet done;
      set.accept = [&](std::string_view message) {
        ARROW_ASSIGN_OR_RAISE(const TaskResult result, TaskResult::Parse(message));
        if (result.task >= std::ssize(groups)) return Status::Invalid("a result is another job's");
        done = done.Union(RowSet({result.task, result.task + 1}));
        return FragmentsOf(result).Value(&groups[result.task].after);
      };
      ARROW_RETURN_NOT_OK(executor(set));
      if (done.size() < std::ssize(groups)) return Status::Invalid("some tasks gave no result");
      std::vector<Fragment*> all;
      for (table::RewriteGroup& group : groups) {
        for (Fragment& fragment : group.after) all.push_back(&fragment);
      }
      return all;
    };
    const Order order{
        {.file_version = snapshot.manifest().file_version, .targets = snapshot.schema().fields},
        options.target_rows_per_fragment};
    return InFolder(snapshot.storage(), snapshot.version(), Envelope::Work::kCompact, order, files,
                    options.stop, work);
  };
  return table::Compact(snapshot, options, rewrite);
}

Result<TaskResult> RunCompactionTask(const Envelope& job, std::string_view task,
                                     const Access& access, const StopCheck& stop) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(task);
  std::vector<table::FragmentEntry> group;
  for (const proto::Message& entry : root.Subs(1)) {
    ARROW_ASSIGN_OR_RAISE(group.emplace_back(), ParseEntry(entry.bytes()));
  }
  const int64_t index = root.Count(2);
  ARROW_RETURN_NOT_OK(parser.Check("a task"));
  ARROW_ASSIGN_OR_RAISE(
      TaskResult result,
      AsWorker(job, access, stop, [&](const auto& settings, const Order& order, auto& files) {
        return table::RewriteRows(settings, group, order.rows, files);
      }));
  result.task = index;
  return result;
}

}  // namespace pennon::job
