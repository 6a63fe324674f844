"""A job in a real Jupyter kernel, which has a running loop and here no ipywidgets."""

from jupyter_client.manager import KernelManager

from support.tables import judged, numbers

CELL = """
import asyncio, sys
sys.modules["ipywidgets"] = None
import pennon

outages = [ConnectionError()]

async def y(id):
    await asyncio.sleep(0)
    if outages:
        raise outages.pop()
    return id // (id != 7)

asyncio.get_running_loop()
result = pennon.add_columns({uri!r}, transform=pennon.per_row(y), on_error="skip")
"""


def test_an_async_job_runs_and_shows_its_bar(uri, tmp_path, monkeypatch):
    numbers(uri)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    kernel = KernelManager(ip="127.0.0.1", connection_file=str(tmp_path / "kernel.json"))
    kernel.start_kernel()
    client, messages = kernel.blocking_client(), []
    try:
        client.start_channels()
        client.wait_for_ready(120)
        cell = CELL.format(uri=str(uri))
        reply = client.execute_interactive(cell, output_hook=messages.append, timeout=120)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok", reply["content"]
    assert judged(uri)["y"] == [None if i == 7 else i for i in range(100)]
    shown = [each for each in messages if each["msg_type"] not in ("status", "execute_input")]
    kinds = [each["msg_type"] for each in shown]
    assert kinds == ["display_data", *["update_display_data"] * (len(shown) - 1)]
    last = shown[-1]["content"]["data"]
    assert '<progress value="100" max="100">' in last["text/html"]
    assert last["text/plain"].endswith("1 retry, 1 failed")
