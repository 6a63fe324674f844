// The definitions that a version records. They lie in the table's metadata, which every writer
// passes on and a restore brings back. Field metadata would not do: pylance's cast loses it.
#pragma once

#include "table/commit/commit.h"
#include "table/computed/definition.h"

namespace pennon::table {

using Definitions = std::vector<Definition>;

/// It follows other tools' renames, notes doubts, and leaves out a definition whose columns are all
/// gone.
Result<Definitions> ReadDefinitions(const Manifest& manifest);
/// Replaces all definitions and seals.
void WriteDefinitions(const Definitions& definitions, Manifest& next);

/// Sets its `doubt` if `schema` has other outputs than those that were recorded, or no stamp.
void NoteDoubt(const file::Schema& schema, Definition& definition);

/// Null if none computes that column.
const Definition* FindDefinition(const Definitions& definitions, std::string_view column);

/// The name for a new stamp column. Another tool's rename may have left the usual one taken.
std::string NewStampName(std::string_view first_output, const Definitions& definitions);

/// Puts `definition` in the place of those that share a column with it, and notes its columns as
/// `schema` has them.
Status PutDefinition(Definition definition, const file::Schema& schema, Definitions& definitions);

/// The change that gives the head other definitions or seals, and nothing else.
Change ChangeOfDefinitions(const Snapshot& head, const Definitions& definitions);

/// Keeps the definitions right through a change of the schema. `after` has the renames and drops;
/// this also renames or drops stamps in it. It refuses a change that breaks a definition.
Result<Definitions> FollowSchemaChange(const Manifest& head, const file::Metadata& new_names,
                                       file::Schema& after);

}  // namespace pennon::table
