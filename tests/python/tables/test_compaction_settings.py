"""A compaction follows the table's settings, and says when an index holds it back."""

import lance
import pyarrow as pa
import pytest

import pennon
from support.tables import noise, numbers


def sizes(uri):
    return [fragment.count_rows() for fragment in lance.dataset(uri).get_fragments()]


def configured(uri, **settings):
    theirs = lance.dataset(uri)
    theirs.update_config({f"lance.compaction.{key}": str(value) for key, value in settings.items()})
    return pennon.dataset(uri).optimize


@pytest.mark.parametrize(
    "settings",
    [
        {"target_rows_per_fragment": 20},
        {"target_rows_per_fragment": 5},
        {"target_rows_per_fragment": 5, "materialize_deletions": "false"},
        {"target_rows_per_fragment": 5, "materialize_deletions_threshold": 0.5},
        {"target_rows_per_fragment": 20, "max_source_fragments": 5},
        {"target_rows_per_fragment": 20, "max_source_rows": 45},
        {"max_source_rows": 10},
        {"max_source_rows": 10, "source_budget_mode": "soft"},
        {"max_source_bytes": 10},
        {"batch_size": 3, "compaction_mode": "reencode", "data_storage_version": "2.2"},
    ],
    ids=str,
)
def test_it_rewrites_the_fragments_that_pylance_does(tmp_path, settings):
    left = []
    for engine in (lance, pennon):
        uri = tmp_path / engine.__name__
        numbers(uri, 80, 10).delete("id >= 77")
        configured(uri, **settings)
        engine.dataset(uri).optimize.compact_files()
        left.append(
            [
                each.fragment_id
                for each in lance.dataset(uri).get_fragments()
                if each.fragment_id < 8
            ]
        )
    assert left[0] == left[1]


def test_an_argument_comes_before_the_setting(uri):
    numbers(uri, 40, 10).delete("id < 5")
    optimize = configured(uri, target_rows_per_fragment=5, materialize_deletions="false")
    assert optimize.compact_files().fragments_removed == 0
    assert optimize.compact_files(materialize_deletions=True).fragments_removed == 1
    assert optimize.compact_files(target_rows_per_fragment=100).fragments_removed == 4


def test_the_size_of_files(uri):
    lance.write_dataset(pa.table({"b": noise(60, 1000)}), uri, max_rows_per_file=10)
    lance.write_dataset(pa.table({"b": noise(100, 1000)}), uri, mode="append")
    optimize = configured(uri, max_bytes_per_file=35_000)
    optimize.compact_files()
    assert sizes(uri) == [100, 30, 30]
    assert optimize.compact_files().fragments_removed == 0
    lance.dataset(uri).delete(f"_rowid < {(6 << 32) + 20}")
    pennon.dataset(uri).optimize.compact_files()
    assert sizes(uri) == [30, 30, 27, 27, 26]


def test_the_number_of_files_in_a_fragment(uri):
    numbers(uri, 20, 10)
    pennon.add_columns(uri, transform={"y": "1"}, filter="id < 10")
    optimize = configured(uri, target_rows_per_fragment=10, max_data_files_per_fragment=1)
    assert optimize.compact_files().fragments_removed == 1


@pytest.mark.parametrize(
    ("key", "value", "error"),
    [
        ("target_rows_per_fragment", "1e3", pennon.InvalidInputError),
        ("max_bytes_per_file", "0", pennon.InvalidInputError),
        ("materialize_deletions", "no", pennon.InvalidInputError),
        ("data_storage_version", "2.1", pennon.UnsupportedError),
    ],
)
def test_a_setting_that_cannot_be_followed_is_named(uri, key, value, error):
    numbers(uri)
    with pytest.raises(error, match=f"lance.compaction.{key} .*'{value}'"):
        configured(uri, **{key: value}).compact_files()
    assert len(sizes(uri)) == 4


def test_it_counts_what_each_index_held_back(uri):
    theirs = numbers(uri)
    theirs.create_scalar_index("x", "BTREE")
    theirs.insert(pa.table({"id": [100]}))
    optimize = pennon.dataset(uri).optimize
    assert optimize.compact_files(target_rows_per_fragment=10).held_back_by == {}
    assert optimize.compact_files().held_back_by == {"x_idx": 5}
    done = optimize.compact_files(compact_indexed=True)
    assert (done.indices_pruned, done.held_back_by) == ({"x_idx": 4}, {"x_idx": 1})
