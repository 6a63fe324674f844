#include "job/calls/computed.h"

#include <arrow/record_batch.h>

#include "base/memory.h"

namespace pennon::job {

Result<std::shared_ptr<arrow::RecordBatch>> RowsAt(const std::shared_ptr<arrow::RecordBatch>& batch,
                                                   const RowSet& positions) {
  arrow::RecordBatchVector runs;
  for (const Range run : positions.ranges()) runs.push_back(batch->Slice(run.begin, run.size()));
  return runs.size() == 1 ? runs[0] : arrow::ConcatenateRecordBatches(runs, Pool());
}

}  // namespace pennon::job
