// Making a table ready for one definition, and refusing what would lose or mix values.
#pragma once

#include "job/ops/refresh/choice.h"
#include "table/computed/pipeline.h"

namespace pennon::job {

Wishes WishesFor(const table::Stage& stage, const RefreshOptions& options);

/// The next change that the stage needs before any row can be written: old stamps that no longer
/// fit are dropped, and then it is declared. Nothing if it is ready, or if only a first result can
/// tell the types of its new columns.
Result<std::optional<table::Change>> NextPreparation(const table::Snapshot& head,
                                                     const table::Stage& stage,
                                                     const Wishes& wishes);

/// The version that those changes would lead to. Nothing is committed.
Result<table::Snapshot> ImaginePrepared(table::Snapshot head, const table::Stage& stage,
                                        const Wishes& wishes);

/// Refuses wishes that do not fit the stage, or that would mix the values of two versions of code.
Status CheckWishes(const table::Stage& stage, const RefreshOptions& options);

}  // namespace pennon::job
