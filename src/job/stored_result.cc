#include "job/stored_result.h"

#include <array>

#include "base/proto.h"

namespace pennon::job {
namespace {

using Seconds = JobResult::Seconds;

// A field's number is its place here, from 1 and from 20.
constexpr std::array kCounts = {&JobResult::version,           &JobResult::rows_updated,
                                &JobResult::rows_pending,      &JobResult::rows_unmatched,
                                &JobResult::fragments_written, &JobResult::bytes_read,
                                &JobResult::bytes_written};
constexpr std::array kTimes = {&Seconds::plan,  &Seconds::read,   &Seconds::transform,
                               &Seconds::write, &Seconds::commit, &Seconds::total};
constexpr uint32_t kFirstTime = 20;
constexpr uint32_t kError = 30;
constexpr uint32_t kIndex = 31;
constexpr double kTicks = 1e6;

}  // namespace

std::string Serialize(const JobResult& result) {
  proto::Writer out;
  for (uint32_t i = 0; i < kCounts.size(); ++i) out.Int(i + 1, result.*kCounts[i]);
  for (uint32_t i = 0; i < kTimes.size(); ++i) {
    out.Int(kFirstTime + i, static_cast<int64_t>(result.seconds.*kTimes[i] * kTicks));
  }
  for (const auto& [address, message] : result.errors) {
    out.Sub(kError, proto::Writer().Int(1, address).Text(2, message));
  }
  for (const auto& [name, fragments] : result.indices_pruned) {
    out.Sub(kIndex, proto::Writer().Text(1, name).Int(2, fragments));
  }
  return out.Finish();
}

Result<JobResult> ParseResult(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  JobResult result;
  for (uint32_t i = 0; i < kCounts.size(); ++i) result.*kCounts[i] = root.Count(i + 1);
  for (uint32_t i = 0; i < kTimes.size(); ++i) {
    result.seconds.*kTimes[i] = static_cast<double>(root.Count(kFirstTime + i)) / kTicks;
  }
  for (const proto::Message& error : root.Subs(kError)) {
    result.errors.push_back({error.Int(1), std::string(error.Text(2))});
  }
  for (const proto::Message& index : root.Subs(kIndex)) {
    result.indices_pruned.emplace(index.Text(1), index.Count(2));
  }
  ARROW_RETURN_NOT_OK(parser.Check("a job's result"));
  return result;
}

void AddCosts(const JobResult& costs, JobResult& total) {
  total.bytes_read += costs.bytes_read;
  total.bytes_written += costs.bytes_written;
  total.seconds.read += costs.seconds.read;
  total.seconds.transform += costs.seconds.transform;
  total.seconds.write += costs.seconds.write;
}

}  // namespace pennon::job
