"""`versions`, `restore`, `tag`, `branch` and `drop-columns`."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any

from typer import Argument, Option

from pennon._display.text import counted, pruned_facts, shortened
from pennon.cli._options import Json, Table, Version
from pennon.cli._output import grid, show, show_json, show_summary
from pennon.cli._rows import result_as_json
from pennon.cli._values import to_names, to_version
from pennon.errors import InvalidInputError

_LONGEST_CELL = 40


def versions(
    table: Table,
    column: Annotated[
        str | None, Option(metavar="NAME", help="Only the versions that gave it values.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the versions that cleanup has left, and what made each.

    Examples:
      pennon versions events.lance
      pennon versions events.lance --column arr_delay
    """
    dataset = table.open()
    tags: dict[int, list[str]] = {}
    for name, tag in sorted(dataset.tags.list().items()):
        if tag["branch"] == dataset.branch:
            tags.setdefault(tag["version"], []).append(name)
    history = dataset.history(column)
    if as_json:
        return show_json([each | {"tags": tags.get(each["version"], [])} for each in history])
    rows = [
        {
            "Version": str(each["version"]),
            "Committed": f"{each['timestamp']:%Y-%m-%d %H:%M:%S}",
            "Operation": each["operation"],
            "Columns": shortened(", ".join(each["columns"]), _LONGEST_CELL),
            "Made by": " @ ".join(
                shortened(part, _LONGEST_CELL)
                for part in (each["transform"], each["transform_version"])
                if part
            ),
            "Message": each["message"],
            "Tags": ", ".join(tags.get(each["version"], [])),
        }
        for each in history
    ]
    if not rows:
        return show_summary(f"No version that is left gave {column} values.")
    header = [title for title in rows[0] if any(row[title] for row in rows)]
    show(grid(header, ([row[title] for title in header] for row in rows), right=[0]))


def restore(
    table: Table,
    version: Annotated[str | None, Argument(help="The version or the tag to go back to.")] = None,
    from_branch: Annotated[
        str | None,
        Option(metavar="NAME", help="Take --columns from this branch; by default, its latest."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        Option("--columns", "-c", metavar="NAMES", help="Only these. All else stays as it is now."),
    ] = None,
    on: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="The key that finds moved rows, without stable row ids."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Bring back an earlier version, or some of its columns.

    That makes a new version, so it can be undone in the same way.

    Examples:
      pennon restore events.lance 1
      pennon restore events.lance 1 --columns arr_delay --on id
    """
    if version is None and from_branch is None:
        raise InvalidInputError("give the version to restore, or --from-branch")
    dataset = table.open()
    if from_branch is not None:
        old = replace(table, branch=from_branch).open(version)
    else:
        old = dataset.checkout_version(to_version(version) or 0)
    if columns is None:
        if old.branch != dataset.branch:
            raise InvalidInputError("only --columns can be taken from another branch")
        if on is not None:
            raise InvalidInputError("--on is for restoring --columns")
        restored = old.version
        old.restore()
        if as_json:
            return show_json({"version": old.version})
        return show_summary(f"Restored version {restored}. The table is at version {old.version}.")
    result = dataset.restore_columns(
        to_names(columns) or [], (old.branch, old.version), to_names(on)
    )
    if as_json:
        return show_json(result_as_json(result))
    rows = counted(result.rows_updated, "row")
    source = "" if old.branch == dataset.branch else f" of {old.branch or 'main'}"
    show_summary(
        f"Restored {rows} from version {old.version}{source}. "
        f"The table is at version {result.version}.",
        pruned_facts(result.indices_pruned),
    )


def tag(
    table: Table,
    label: Annotated[str, Argument(metavar="TAG", help="Its name.")],
    version: Version = None,
    move: Annotated[bool, Option("--move", help="Point a tag that exists elsewhere.")] = False,
    delete: Annotated[bool, Option("--delete", help="Remove the tag.")] = False,
    as_json: Json = False,
) -> None:
    """Name a version, which also keeps it from cleanup.

    Examples:
      pennon tag events.lance before-relabelling
      pennon tag events.lance first --version 1
    """
    if delete and (move or version is not None):
        raise InvalidInputError("--delete takes neither --move nor --version")
    if label.isdecimal() and not delete:
        raise InvalidInputError(f"a tag named {label} would be taken for that version")
    dataset = table.open(version)
    if delete:
        dataset.tags.delete(label)
        return (
            show_json({"deleted": label}) if as_json else show_summary(f"Deleted the tag {label}.")
        )
    (dataset.tags.update if move else dataset.tags.create)(label, dataset.version)
    if as_json:
        return show_json({"tag": label, "version": dataset.version})
    show_summary(f"Version {dataset.version} has the tag {label}.")


def branch(
    table: Table,
    label: Annotated[
        str | None, Argument(metavar="NAME", help="The branch to make. Without it, list them.")
    ] = None,
    version: Version = None,
    delete: Annotated[bool, Option("--delete", help="Remove the branch and its files.")] = False,
    as_json: Json = False,
) -> None:
    """Make, list or delete branches.

    A new one starts at the latest version of main, or where --branch and --version say. It copies
    no data.

    Examples:
      pennon branch events.lance trial
      pennon branch events.lance
      pennon branch events.lance trial --delete
    """
    if (label is None or delete) and version is not None:
        raise InvalidInputError("--version is for making a branch")
    if label is None and delete:
        raise InvalidInputError("name the branch to delete")
    dataset = table.open(version)
    if label is None:
        return _show_branches(dataset.branches.list(), as_json)
    if delete:
        dataset.branches.delete(label)
        return (
            show_json({"deleted": label})
            if as_json
            else show_summary(f"Deleted the branch {label}.")
        )
    dataset.create_branch(label)
    if as_json:
        return show_json({"branch": label, "version": dataset.version})
    show_summary(
        f"The branch {label} starts at version {dataset.version} of {dataset.branch or 'main'}."
    )


def _show_branches(branches: dict[str, dict[str, Any]], as_json: bool) -> None:
    if as_json:
        return show_json(branches)
    if not branches:
        return show_summary("No branches beside main.")
    rows = (
        [
            name,
            each["parent_branch"] or "main",
            str(each["parent_version"]),
            f"{datetime.fromtimestamp(each['create_at']):%Y-%m-%d %H:%M:%S}",
        ]
        for name, each in branches.items()
    )
    show(grid(["Branch", "From", "At version", "Made"], rows, right=[2]))


def drop_columns(
    table: Table,
    columns: Annotated[list[str], Argument(metavar="NAMES", help="Columns or nested fields.")],
    as_json: Json = False,
) -> None:
    """Remove columns.

    Earlier versions keep them. The space returns after a compaction and a cleanup.

    Examples:
      pennon drop-columns events.lance arr_delay
    """
    dataset, names = table.open(), to_names(columns) or []
    dataset.drop_columns(names)
    if as_json:
        return show_json({"version": dataset.version})
    show_summary(f"Dropped {', '.join(names)}. The table is at version {dataset.version}.")
