#include "job/links.h"

#include <algorithm>

#include "base/task.h"
#include "file/blob/extents.h"
#include "table/write/data_writer.h"

namespace pennon::job {

Status Links::Make(std::span<table::DataFile* const> files, const StopCheck& stop) {
  const io::Location source = home_.root() / table::kDataDirectory;
  std::optional<std::set<std::string>> present;
  std::vector<std::pair<std::string, std::string>> links;
  auto earlier = std::exchange(made_, {});
  for (table::DataFile* file : files) {
    if (auto kept = earlier.extract(file->path)) {
      *file = made_.insert(std::move(kept)).position->second;
      continue;
    }
    if (!present) {
      ARROW_ASSIGN_OR_RAISE(const auto tree, source.store->ListTree(source.path));
      present.emplace();
      for (const io::TreeEntry& entry : tree) present->insert((source / entry.path).path);
    }
    ARROW_ASSIGN_OR_RAISE(const io::Location from, home_.Resolve(*file));
    const std::string old_path =
        std::exchange(file->path, prefix_ + "-" + std::to_string(count_++) + ".lance");
    made_[old_path] = *file;
    ARROW_ASSIGN_OR_RAISE(const io::Location to, table_.Resolve(*file));
    owner_.Track(to);
    links.emplace_back(from.path, to.path);
    const std::string sidecars = file::SidecarFolder(from).path + "/";
    for (auto at = present->lower_bound(sidecars);
         at != present->end() && at->starts_with(sidecars); ++at) {
      if (links.back().first == from.path) owner_.TrackDirectory(file::SidecarFolder(to));
      const io::Location sidecar = file::SidecarFolder(to) / at->substr(sidecars.size());
      owner_.Track(sidecar);
      links.emplace_back(*at, sidecar.path);
    }
  }
  for (const auto& [path, file] : earlier) {
    ARROW_RETURN_NOT_OK(table::DiscardDataFile(table_, file, owner_));
  }
  // Also on a disk, where they then share their waits for it.
  constexpr int kAtOnce = 32;
  return ParallelFor(Threads::kWaiting, std::ssize(links), kAtOnce, [&](int64_t i) {
    ARROW_RETURN_NOT_OK(stop.Poll());
    return source.store->Link(links[i].first, links[i].second);
  });
}

}  // namespace pennon::job
