#include "job/checkpoint.h"

#include <algorithm>

#include <arrow/util/string.h>

#include "base/random.h"
#include "base/task.h"
#include "file/blob/extents.h"
#include "file/blob/form.h"
#include "io/file_ops.h"

namespace pennon::job {
namespace {

constexpr int kAtOnce = 32;

Status Mismatch(const std::string& job_id, std::string_view what, std::string_view recorded,
                std::string_view asked) {
  return Status::Invalid("the job '", job_id, "' was begun with another ", what, ": '", recorded,
                         "', not '", asked, "'. ",
                         what == "transform_version"
                             ? "To keep its results all the same, pass that transform_version. "
                             : "",
                         "To start anew, abort the job or choose another job_id");
}

Result<int64_t> SidecarBytes(const table::JobFolder& folder, const table::DataFile& file) {
  ARROW_ASSIGN_OR_RAISE(const io::Location place, folder.home().Resolve(file));
  ARROW_ASSIGN_OR_RAISE(const auto sidecars,
                        place.store->ListTree(file::SidecarFolder(place).path));
  int64_t bytes = 0;
  for (const io::TreeEntry& sidecar : sidecars) bytes += sidecar.status.size;
  return bytes;
}

Result<bool> HasItsFiles(const table::JobFolder& folder, const Receipt& receipt) {
  if (!receipt.file) return true;
  ARROW_ASSIGN_OR_RAISE(const io::Location place, folder.home().Resolve(*receipt.file));
  const Result<io::FileStatus> found = place.store->Stat(place.path);
  if (io::IsNotFound(found.status())) return false;
  ARROW_RETURN_NOT_OK(found);
  ARROW_ASSIGN_OR_RAISE(const int64_t sidecars,
                        receipt.sidecar_bytes > 0 ? SidecarBytes(folder, *receipt.file) : 0);
  return found->size == receipt.file->size && sidecars == receipt.sidecar_bytes;
}

}  // namespace

Result<Charter> Charter::Of(const table::JobFolder& folder) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(folder.record().body);
  Charter charter{std::string(root.Text(1)), file::ParseMetadata(root.Subs(2))};
  const Status status = Spec::Parse(root.Text(3)).Value(&charter.spec);
  ARROW_RETURN_NOT_OK(In(status & parser.Check("its record"), "the job '", folder.id(), "'"));
  return charter;
}

std::string Charter::Serialize() const {
  proto::Writer out;
  file::SerializeMetadata(identity, 2, out.Text(1, operation));
  return out.Sub(3, spec.Serialize()).Finish();
}

Status Charter::CheckSame(const Charter& asked, const std::string& job_id) const {
  if (operation != asked.operation) return Mismatch(job_id, "call", operation, asked.operation);
  // An argument that a record lacks had its default.
  Identity recorded = identity;
  for (const auto& [name, value] : asked.identity) {
    if (recorded[name] != value) return Mismatch(job_id, name, recorded[name], value);
  }
  return Status::OK();
}

Status Record(const table::JobFolder& folder, std::string_view name, std::string_view content,
              io::UncommittedFiles& files) {
  const io::Location place = folder.home().root() / name;
  files.Release();
  const Status status = place.store->Replace(place.path, AsBytes(content), true);
  if (!status.ok() && place.store->Delete(place.path).ok()) files.Reclaim();
  return In(status, "cannot write a checkpoint");
}

Status RecordReceipt(const table::JobFolder& folder, const Spec& spec, Receipt receipt,
                     io::UncommittedFiles& files) {
  if (receipt.file && std::ranges::any_of(spec.targets, file::HasBlobs)) {
    ARROW_ASSIGN_OR_RAISE(receipt.sidecar_bytes, SidecarBytes(folder, *receipt.file));
  }
  const std::string name =
      arrow::internal::JoinToString("receipts/", receipt.fragment_id, "/", receipt.rows.begin, "-",
                                    receipt.rows.end, "-", RandomUuid());
  return Record(folder, name, receipt.Serialize(), files);
}

Result<std::vector<std::string>> ReadRecords(const table::JobFolder& folder,
                                             std::string_view directory) {
  const io::Location place = folder.home().root() / directory;
  ARROW_ASSIGN_OR_RAISE(const auto files, place.store->ListTree(place.path));
  std::vector<std::string> records(files.size());
  const int width = folder.home().remote() ? kAtOnce : 1;
  ARROW_RETURN_NOT_OK(ParallelFor(Threads::kWaiting, std::ssize(files), width, [&](int64_t i) {
    const std::string& path = files[i].path;
    if (path[path.rfind('/') + 1] == '.') return Status::OK();  // One that is being written.
    ARROW_ASSIGN_OR_RAISE(auto content, io::ReadIfPresent(place / path));
    if (content) records[i] = *std::move(content);
    return Status::OK();
  }));
  std::erase(records, "");
  return records;
}

Result<std::vector<Receipt>> ReadReceipts(const table::JobFolder& folder,
                                          std::optional<int64_t> fragment_id) {
  const std::string directory =
      fragment_id ? "receipts/" + std::to_string(*fragment_id) : "receipts";
  ARROW_ASSIGN_OR_RAISE(const auto records, ReadRecords(folder, directory));
  std::vector<Receipt> receipts(records.size());
  const int width = folder.home().remote() ? kAtOnce : 1;
  ARROW_RETURN_NOT_OK(ParallelFor(Threads::kWaiting, std::ssize(records), width, [&](int64_t i) {
    ARROW_ASSIGN_OR_RAISE(
        Receipt receipt, In(Receipt::Parse(records[i]), (folder.home().root() / directory).name()));
    ARROW_ASSIGN_OR_RAISE(const bool whole, HasItsFiles(folder, receipt));
    if (whole) receipts[i] = std::move(receipt);
    return Status::OK();
  }));
  std::erase_if(receipts, [](const Receipt& receipt) { return receipt.signature.empty(); });
  return receipts;
}

Result<std::vector<file::Field>> AgreeOnTargets(const table::JobFolder& folder,
                                                std::vector<file::Field> proposed) {
  proto::Writer out;
  file::Schema{proposed}.Serialize(out, 1, 0);
  const Result<bool> created = io::CreateOnce(folder.home().root() / "targets", out.Finish());
  if (!created.ok())
    return Status::IOError("cannot write a checkpoint: ", created.status().message());
  return *created ? std::move(proposed) : ReadTargets(folder);
}

Result<std::vector<file::Field>> ReadTargets(const table::JobFolder& folder) {
  const io::Location place = folder.home().root() / "targets";
  ARROW_ASSIGN_OR_RAISE(const auto content, io::ReadIfPresent(place));
  if (!content) return std::vector<file::Field>();
  proto::Parser parser;
  ARROW_ASSIGN_OR_RAISE(file::Schema schema,
                        In(file::Schema::Parse(parser.Parse(*content).Subs(1), {}), place.name()));
  ARROW_RETURN_NOT_OK(parser.Check(place.name()));
  return std::move(schema.fields);
}

}  // namespace pennon::job
