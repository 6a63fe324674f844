#include "api/fork_safe_reader.h"

#include <unistd.h>

#include <tuple>

#include "api/guard.h"

namespace pennon {

Status ForkSafeReader::ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) {
  *batch = nullptr;
  if (!start_) return failure_;
  failure_ = Guarded([&] {
    if (const pid_t here = getpid(); process_ != here) {
      EndRead();
      process_ = here;
      batches_ = start_(rows_given_);
    }
    return batches_->Next().Value(batch);
  });
  if (!*batch) return Close() & failure_;
  rows_given_ += (*batch)->num_rows();
  return Status::OK();
}

Status ForkSafeReader::Close() {
  EndRead();
  start_ = nullptr;
  return Status::OK();
}

void ForkSafeReader::EndRead() {
  // The parent's threads may have been changing its read, so a child cannot even destroy that.
  if (process_ != getpid()) std::ignore = batches_.release();
  batches_.reset();
}

}  // namespace pennon
