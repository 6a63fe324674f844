#include "bindings.h"
#include "pennon/dataset.h"
#include "tasks.h"

namespace pennon::python {

void BindRefs(nb::module_& module, nb::class_<Dataset>& dataset) {
  nb::class_<TagInfo>(module, "TagInfo")
      .def_ro("version", &TagInfo::version)
      .def_ro("branch", &TagInfo::branch)
      .def_ro("manifest_size", &TagInfo::manifest_size);

  nb::class_<BranchInfo>(module, "BranchInfo")
      .def_ro("parent_branch", &BranchInfo::parent_branch)
      .def_ro("parent_version", &BranchInfo::parent_version)
      .def_ro("create_at", &BranchInfo::create_at)
      .def_ro("manifest_size", &BranchInfo::manifest_size);

  using Name = const std::string&;
  dataset.def("tags", [](const Dataset& self) { return Released([&] { return self.Tags(); }); })
      .def("create_tag",
           [](const Dataset& self, Name name) { Released([&] { return self.CreateTag(name); }); })
      .def("update_tag",
           [](const Dataset& self, Name name) { Released([&] { return self.UpdateTag(name); }); })
      .def("delete_tag",
           [](const Dataset& self, Name name) { Released([&] { return self.DeleteTag(name); }); })
      .def("branches",
           [](const Dataset& self) { return Released([&] { return self.Branches(); }); })
      .def("create_branch",
           [](const Dataset& self, Name name) {
             return Released([&] { return self.CreateBranch(name); });
           })
      .def("delete_branch", [](const Dataset& self,
                               Name name) { Released([&] { return self.DeleteBranch(name); }); })
      .def_static("uri_of_branch",
                  [](Name uri, Name branch, const Access& access) {
                    return Released([&] { return Dataset::UriOfBranch(uri, branch, access); });
                  })
      .def_static("branch_of_manifest", [](const nb::bytes& message) {
        return Unwrap(Dataset::BranchOfManifest(FromBytes(message)));
      });
}

}  // namespace pennon::python
