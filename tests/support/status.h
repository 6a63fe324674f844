// Assertions on `arrow::Status` and `arrow::Result`.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"

#define ASSERT_OK(expression)                                           \
  do {                                                                  \
    const ::arrow::Status status_ = ::arrow::ToStatus((expression));    \
    ASSERT_TRUE(status_.ok()) << #expression ": " << status_.message(); \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define PENNON_ASSERT_OK_AND_ASSIGN(result, target, expression) \
  auto&& result = (expression);                                 \
  ASSERT_OK(result.status());                                   \
  target = std::move(result).ValueUnsafe()
// NOLINTEND(bugprone-macro-parentheses)

#define ASSERT_OK_AND_ASSIGN(target, expression) \
  PENNON_ASSERT_OK_AND_ASSIGN(ARROW_ASSIGN_OR_RAISE_NAME(result_, __LINE__), target, expression)

/// Matches a failed status or result of the given kind, whose message contains `text`.
MATCHER_P2(FailsWith, kind, text, "") {
  const ::arrow::Status status = ::arrow::ToStatus(arg);
  *result_listener << status.ToString();
  return !status.ok() && ::pennon::KindOf(status) == kind &&
         status.message().find(text) != std::string::npos;
}
