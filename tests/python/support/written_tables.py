"""After each test, puts every table that Pennon has committed to before the judge.

A test whose table cannot be judged, as when it is broken on purpose, is marked `unjudged(why)`.
"""

from urllib.parse import quote

import pytest

PASSED = pytest.StashKey[bool]()
# The name of the writer's library, as a manifest stores it.
WRITER = b"\x0a\x06pennon"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "call":
        item.stash[PASSED] = report.passed
    return report


def on_disk(root):
    for versions in root.rglob("_versions"):
        if any(WRITER in each.read_bytes() for each in versions.glob("*.manifest")):
            yield versions.parent


def in_bucket(bucket):
    manifests = [key for key in bucket.objects() if key.endswith(".manifest")]
    roots = {key.split("_versions/")[0] for key in manifests if WRITER in bucket.get(key)}
    top = bucket.uri.removesuffix("/table.lance")
    return [f"{top}/{quote(root)}".rstrip("/") for root in sorted(roots)]


@pytest.fixture(autouse=True)
def _judge_written_tables(request):
    # Asking for them here makes them outlive this fixture.
    places = {
        name: request.getfixturevalue(name)
        for name in ("tmp_path", "bucket")
        if name in request.fixturenames
    }
    yield
    if not request.node.stash.get(PASSED, False) or request.node.get_closest_marker("unjudged"):
        return
    from support.judge import judge

    if root := places.get("tmp_path"):
        for uri in on_disk(root):
            judge(uri)
    if bucket := places.get("bucket"):
        for uri in in_bucket(bucket):
            judge(uri, bucket.storage_options)
