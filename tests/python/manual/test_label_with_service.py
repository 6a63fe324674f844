"""The example with a service."""

import runpy
import threading

from support.paths import ROOT
from support.tables import judged


def test_it_labels_every_row_once(uri, capsys):
    example = runpy.run_path(ROOT / "examples" / "label_with_service.py")
    with example["Service"]() as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        example["main"](uri, service)
        service.shutdown()
    labels = [None if i == 77 else "positive" if i % 3 else "negative" for i in range(400)]
    assert judged(uri)["label"] == labels
    assert "The row that failed: [77]\nRows that were paid for twice: 0" in capsys.readouterr().out
