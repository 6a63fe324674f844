#include "table/format/transaction.h"

namespace pennon::table {

Result<Transaction> Transaction::Parse(std::string_view message) {
  proto::Parser parser;
  const proto::Message root = parser.Parse(message);
  Transaction transaction{.read_version = static_cast<int64_t>(root.Int(1)),
                          .uuid = std::string(root.Text(2)),
                          .properties = file::ParseMetadata(root.Subs(4))};
  for (const proto::Field& part : root) {
    if (part.number() >= static_cast<uint32_t>(Operation::kAppend) &&
        part.number() <= static_cast<uint32_t>(Operation::kUpdateBases)) {
      transaction.operation = static_cast<Operation>(part.number());
      transaction.body = part.Text();
    }
  }
  ARROW_RETURN_NOT_OK(parser.Check("the transaction"));
  return transaction;
}

std::string Transaction::Serialize() const {
  proto::Writer out;
  out.Int(1, read_version).Text(2, uuid);
  file::SerializeMetadata(properties, 4, out);
  return out.Sub(static_cast<uint32_t>(operation), body).Finish();
}

}  // namespace pennon::table
