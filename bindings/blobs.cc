#include <nanobind/ndarray.h>

#include "bindings.h"
#include "pennon/dataset.h"

namespace pennon::python {

void BindBlobOptions(nb::module_& module) {
  nb::enum_<BlobHandling>(module, "BlobHandling")
      .value("blobs_descriptions", BlobHandling::kDescriptions)
      .value("all_binary", BlobHandling::kBytes);

  nb::enum_<ExternalBlobMode>(module, "ExternalBlobMode")
      .value("reference", ExternalBlobMode::kReference)
      .value("ingest", ExternalBlobMode::kIngest);

  nb::class_<BlobOptions>(module, "BlobOptions")
      .def(nb::init())
      .def_rw("external_blob_mode", &BlobOptions::external_blob_mode)
      .def_rw("allow_external_blob_outside_bases", &BlobOptions::allow_external_blob_outside_bases);

  nb::class_<DatasetBasePath>(module, "DatasetBasePath")
      .def(nb::init())
      .def_rw("path", &DatasetBasePath::path)
      .def_rw("name", &DatasetBasePath::name)
      .def_rw("is_dataset_root", &DatasetBasePath::is_dataset_root)
      .def_rw("id", &DatasetBasePath::id);
}

void BindBlobs(nb::module_& module, nb::class_<Dataset>& dataset) {
  using By = RowSelection::By;
  using Writable = nb::ndarray<uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  nb::enum_<By>(module, "RowsBy")
      .value("indices", By::kPosition)
      .value("addresses", By::kAddress)
      .value("ids", By::kId);

  nb::class_<BlobFile>(module, "BlobFile")
      .def_prop_ro("size", &BlobFile::size)
      .def(
          "read_at",
          [](const BlobFile& self, int64_t position, const Writable& into) {
            return Released([&] { return self.ReadAt(position, {into.data(), into.size()}); });
          },
          nb::sig("def read_at(self, position: int, into: memoryview, /) -> int"));

  dataset
      .def("take_blobs",
           [](const Dataset& self, const std::string& column, By by, std::vector<int64_t> rows) {
             return Released([&] { return self.TakeBlobs(column, {by, std::move(rows)}); });
           })
      .def("read_blobs",
           [](const Dataset& self, const std::string& column, By by, std::vector<int64_t> rows) {
             return ToPyarrow(
                 Released([&] { return self.ReadBlobs(column, {by, std::move(rows)}); }));
           })
      .def("add_bases", [](const Dataset& self, const std::vector<DatasetBasePath>& bases) {
        return Released([&] { return self.AddBases(bases); });
      });
}

}  // namespace pennon::python
