"""The examples of the library guide run, in order, and their assertions hold."""

import re
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "library.md"


def test_the_examples_run():
    text = GUIDE.read_text(encoding="utf-8")
    examples = list(re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    assert examples
    names = {}
    for example in examples:
        lines_before = "\n" * text.count("\n", 0, example.start(1))  # so that a failure names the page's line
        exec(compile(lines_before + example[1], str(GUIDE), "exec"), names)
