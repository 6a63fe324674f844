"""A table's tags and branches."""

from typing import Any

from pennon import _native
from pennon._arguments import Version, to_name, to_version
from pennon._place import Handle


def checked_out(dataset: Handle, reference: Version | None) -> _native.Dataset:
    """By default, the dataset's own version."""
    native = dataset._native
    return native if reference is None else native.checkout(to_version(reference))


class Tags:
    """`Dataset.tags`: names for versions of any branch. Cleanup keeps a tagged version."""

    def __init__(self, dataset: Handle) -> None:
        self._dataset = dataset

    def list(self) -> dict[str, dict[str, Any]]:
        return {
            name: {
                "version": tag.version,
                "branch": tag.branch or None,
                "manifest_size": tag.manifest_size,
            }
            for name, tag in self._dataset._native.tags().items()
        }

    def get_version(self, tag: str) -> int:
        return checked_out(self._dataset, tag).version

    def create(self, tag: str, reference: Version | None = None) -> None:
        """`reference` is as for `checkout_version`; by default, the dataset's own version."""
        checked_out(self._dataset, reference).create_tag(to_name("tag", tag))

    def update(self, tag: str, reference: Version | None = None) -> None:
        checked_out(self._dataset, reference).update_tag(to_name("tag", tag))

    def delete(self, tag: str) -> None:
        self._dataset._native.delete_tag(to_name("tag", tag))


class Branches:
    """`Dataset.branches`: all but the main one. `Dataset.create_branch` makes one."""

    def __init__(self, dataset: Handle) -> None:
        self._dataset = dataset

    def list(self) -> dict[str, dict[str, Any]]:
        """Where each began, and when: `create_at` is in Unix seconds."""
        return {
            name: {
                "parent_branch": branch.parent_branch or None,
                "parent_version": branch.parent_version,
                "create_at": branch.create_at,
                "manifest_size": branch.manifest_size,
            }
            for name, branch in self._dataset._native.branches().items()
        }

    def delete(self, branch: str) -> None:
        """Removes it with its files, unless a tag, another branch or a running job needs it."""
        self._dataset._native.delete_branch(to_name("branch", branch))
