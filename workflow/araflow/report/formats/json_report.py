"""The summary as strict JSON."""

import json

from araflow.report.model.claim import Summary


def as_json(summary: Summary) -> str:
    return json.dumps(summary.model_dump(), indent=1, ensure_ascii=False, allow_nan=False) + "\n"
