#include "file/blob/sidecars.h"

#include "base/task.h"
#include "file/blob/extents.h"

namespace pennon::file {

io::Location Sidecars::Next() {
  if (last_id_ == 0) owner_->TrackDirectory(SidecarFolder(data_file_));
  io::Location place = SidecarOf(data_file_, ++last_id_);
  owner_->Track(place);
  return place;
}

Result<Sidecars::New> Sidecars::Create() {
  const io::Location place = Next();
  ARROW_ASSIGN_OR_RAISE(auto file, place.store->Create(place.path));
  file->LimitBuffers(buffer_bytes_);
  return New{last_id_, std::move(file)};
}

uint32_t Sidecars::Link(const io::Location& sidecar) {
  links_.emplace_back(sidecar.path, Next().path);
  return last_id_;
}

Status Sidecars::FinishLinks() {
  constexpr int kAtOnce = 16;
  const auto links = std::exchange(links_, {});
  io::Store& store = *data_file_.store;
  return ParallelFor(Threads::kWaiting, std::ssize(links), store.traits().remote ? kAtOnce : 1,
                     [&](int64_t i) { return store.Link(links[i].first, links[i].second); });
}

}  // namespace pennon::file
