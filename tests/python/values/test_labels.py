"""No fragment gets more labels in a dictionary than its keys can number."""

import lance
import pyarrow as pa
import pytest

import pennon
from support.tables import VERSIONS, judged

NARROW = pa.dictionary(pa.int8(), pa.string())
TOO_MANY = r"column 'label': one fragment would have more than the 12[78] labels that the int8 keys"


def labelled(prefix, rows=400, distinct=100, first=0):
    labels = pa.array([f"{prefix}{i % distinct}" for i in range(rows)], NARROW)
    return pa.table({"id": range(first, first + rows), "label": labels})


@pytest.fixture(params=VERSIONS)
def version(request):
    return request.param


@pytest.mark.parametrize("rows", ["id < 200", "id % 3 = 0"])
def test_a_job_that_would_bring_too_many_is_refused_until_the_keys_are_wider(uri, version, rows):
    lance.write_dataset(labelled("a"), uri, data_storage_version=version)
    job = {"transform": {"label": "upper(label)"}, "filter": rows}
    with pytest.raises(pennon.InvalidInputError, match=TOO_MANY):
        pennon.update_columns(uri, **job)
    assert lance.dataset(uri).version == 1

    wide = pa.dictionary(pa.int32(), pa.string())
    pennon.dataset(uri).alter_columns({"path": "label", "data_type": wide})
    pennon.update_columns(uri, **job)
    assert len(set(judged(uri)["label"])) == 200


def test_labels_that_no_live_row_keeps_do_not_count(uri, version):
    lance.write_dataset(labelled("a"), uri, data_storage_version=version).delete("id < 100")
    pennon.update_columns(uri, transform={"label": "upper(label)"}, filter="id % 2 = 0")
    assert judged(uri)["label"] == [f"{'Aa'[i % 2]}{i % 100}" for i in range(100, 400)]


def test_every_key_can_be_used(uri, version):
    rows = pa.concat_tables([labelled("a", 64, 64), labelled("b", 64, 64)])
    pennon.write_dataset(rows, uri, data_storage_version=version)
    assert len(set(judged(uri)["label"])) == 128


@pytest.mark.parametrize("nest", [None, "struct", "list"])
def test_a_write_of_one_label_more_is_refused(uri, version, nest):
    def nested(labels):
        if nest == "struct":
            return pa.StructArray.from_arrays([labels], ["inner"])
        return pa.ListArray.from_arrays([0, len(labels)], labels) if nest else labels

    chunks = [labelled("a", 64, 64)["label"].chunk(0), labelled("b", 65, 65)["label"].chunk(0)]
    rows = pa.table({"label": pa.chunked_array(map(nested, chunks))})
    with pytest.raises(pennon.InvalidInputError, match=TOO_MANY):
        pennon.write_dataset(rows, uri, data_storage_version=version)
    assert not uri.exists()


def test_a_merge_takes_a_source_whose_batches_have_their_own_labels(uri, version):
    options = {"data_storage_version": version, "max_rows_per_file": 400}
    lance.write_dataset(pa.table({"id": range(800)}), uri, **options)
    source = pa.concat_tables([labelled("a"), labelled("b", first=400)])
    pennon.merge_columns(uri, source, on="id")
    assert judged(uri) == source.to_pydict()


def test_compaction_joins_only_fragments_whose_labels_fit_together(uri, version):
    for prefix in "aabbc":
        lance.write_dataset(labelled(prefix), uri, mode="append", data_storage_version=version)
    before = sorted(judged(uri)["label"])
    metrics = pennon.dataset(uri).optimize.compact_files()
    assert (metrics.fragments_removed, metrics.fragments_added) == (4, 2)
    assert sorted(judged(uri)["label"]) == before
    assert pennon.dataset(uri).optimize.compact_files().fragments_removed == 0
