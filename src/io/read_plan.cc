#include "io/read_plan.h"

#include <algorithm>
#include <tuple>

#include "base/task.h"

namespace pennon::io {
namespace {

constexpr int kParallelRequests = 32;

/// Consecutive bytes of one file, and the run of targets that takes them.
struct JoinedRead {
  ReadableFile* file;
  Range bytes;
  Range targets;
};

}  // namespace

Status ReadPlan::Run() {
  std::vector<Read> reads = std::exchange(reads_, {});
  std::ranges::sort(reads, {}, [](const Read& read) { return std::tie(read.file, read.offset); });

  std::vector<JoinedRead> requests;
  std::vector<Target> targets;
  for (auto [file, offset, target] : reads) {
    const Traits traits = file->traits();
    while (target.size > 0) {
      const int64_t size = std::min(target.size, traits.max_request);
      const int64_t gap = requests.empty() || requests.back().file != file
                              ? -1
                              : offset - requests.back().bytes.end;
      if (gap < 0 || gap > traits.max_gap ||
          offset + size - requests.back().bytes.begin > traits.max_request) {
        requests.push_back({file, {offset, offset}, {std::ssize(targets), 0}});
      } else if (gap > 0) {
        targets.push_back({nullptr, gap});
      }
      targets.push_back({target.data, size});
      offset += size;
      target = {target.data + size, target.size - size};
      requests.back().bytes.end = offset;
      requests.back().targets.end = std::ssize(targets);
    }
  }

  const auto targets_of = [&](const JoinedRead& request) {
    return std::span(targets).subspan(request.targets.begin, request.targets.size());
  };
  if (requests.size() > 1) {
    std::erase_if(requests, [&](const JoinedRead& request) {
      return request.file->ReadIfCached(request.bytes.begin, targets_of(request));
    });
  }
  return ParallelFor(Threads::kWaiting, std::ssize(requests), kParallelRequests, [&](int64_t i) {
    return requests[i].file->Read(requests[i].bytes.begin, targets_of(requests[i]));
  });
}

}  // namespace pennon::io
