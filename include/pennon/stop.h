#pragma once

#include <functional>
#include <utility>

#include <arrow/status.h>

namespace pennon {

/// Lets a caller end a long operation, which polls it often: on the calling thread, and perhaps on
/// others at the same time. A failure ends the operation, which cleans up and returns it.
class StopCheck {
 public:
  StopCheck() = default;
  explicit StopCheck(std::function<arrow::Status()> check) : check_(std::move(check)) {}

  arrow::Status Poll() const { return check_ ? check_() : arrow::Status::OK(); }

 private:
  std::function<arrow::Status()> check_;
};

}  // namespace pennon
