// Keeping indices truthful. An index answers for the fragments in its bitmap and Lance scans the
// rest, so a fragment whose values change must leave the bitmap of every index on them.
#pragma once

#include "base/row_set.h"
#include "table/snapshot.h"

namespace pennon::table {

/// How many fragments each index has lost, by its name.
using LostCoverage = std::map<std::string, int64_t>;

/// Refuses a table on which `fields` cannot be rewritten without making an index lie.
Status CheckIndicesAllowRewrite(const Manifest& manifest, const FieldIds& fields);

/// Takes `fragments` out of every index in `next` that depends on one of `fields`.
Result<LostCoverage> PruneIndices(const Storage& storage, const FieldIds& fields,
                                  const RowSet& fragments, Manifest& next);

/// Drops the indices on fields that have left the schema.
void DropOrphanedIndices(Manifest& next);

/// The fragments that each index answers for, with the compactions applied that it has not caught
/// up with. Nothing for a system entry, or one that has no bitmap.
Result<std::vector<std::optional<RowSet>>> IndexCoverage(const Storage& storage,
                                                         const Manifest& manifest);

/// The index's own bitmap, without those compactions. Nothing if it has none.
Result<std::optional<RowSet>> StoredCoverage(const Index& index);

/// Whether the index is known to hold stable row ids, and so stays right when rows move.
bool SurvivesCompaction(const Manifest& manifest, const Index& index);

void SetCoverage(const RowSet& fragments, Index& index);

/// Says that the index's files lie under this base path, unless they lie under one already.
void PutUnderBase(uint32_t base_id, Index& index);

/// The name of its folder among the indices.
std::string DirectoryOf(const Index& index);

bool IsSystemIndex(const Index& index);

}  // namespace pennon::table
