"""The snapshot comparison accepts equal results and reports a changed one."""

import json
import sys

import pytest

from benchmarks import snapshots


def test_compare_reports_only_changed_results(tmp_path, monkeypatch):
    snapshot_path = tmp_path / "snapshots.json"

    def run_action(action):
        arguments = [action, str(tmp_path), str(snapshot_path), "analyse", "encrypt"]
        monkeypatch.setattr(sys, "argv", ["snapshots", *arguments])
        snapshots.main()

    run_action("record")
    run_action("compare")
    recorded = json.loads(snapshot_path.read_bytes())
    label = next(iter(recorded))
    recorded[label] = dict.fromkeys(recorded[label], "changed")
    snapshot_path.write_text(json.dumps(recorded), encoding="utf-8")
    with pytest.raises(SystemExit, match="1 results differ"):
        run_action("compare")
