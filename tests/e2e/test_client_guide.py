"""The examples of docs/python-client.md."""

import re
import textwrap

from tests.support import ROOT


def test_the_examples_run(user, capsys):
    streaming, approving = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-client.md").read_text("utf-8"), re.S)
    user.script.message("I cannot come tomorrow.", text="cant make it tmrw")
    user.script.message("Monday.", text="days of the week")
    here = f"{user.stack.url!r}, {user.stack.token(user.name)!r}"

    exec(streaming.replace('"http://127.0.0.1:8000"', here) + textwrap.indent(approving, "    "), {})

    assert capsys.readouterr().out == "I cannot come tomorrow.\n{'text': 'Monday.', 'executions': 1}\n"
