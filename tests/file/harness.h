#pragma once

#include "support/files.h"
#include "support/memory_store.h"
#include "support/samples.h"
#include "support/status.h"

namespace pennon::file {

using test::OpenFile;
using test::SampleRows;

inline constexpr int64_t kPlenty = 1 << 30;

/// Gives a test one file in a store that counts.
class FileTest : public testing::Test {
 protected:
  const std::shared_ptr<test::MemoryStore> store_ = test::MemoryStore::Make();
  const io::Location place_ = store_->At("file.lance");
};

/// A field with one `lance-encoding:` setting.
inline std::shared_ptr<arrow::Field> FieldWith(const std::shared_ptr<arrow::DataType>& type,
                                               const std::string& key, const std::string& value) {
  return arrow::field("a", type, arrow::key_value_metadata({"lance-encoding:" + key}, {value}));
}

}  // namespace pennon::file
