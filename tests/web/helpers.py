import json
import re
import subprocess

from tests.support import ROOT


def run(*command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def doc_examples():
    """The titled code blocks of the manual, by file name."""
    manual = (ROOT / "docs/frontends.md").read_text(encoding="utf-8")
    return dict(re.findall(r'```\w+ title="([^"]+)"\n(.*?)```', manual, re.DOTALL))


def sign_in(page, user):
    identity = json.dumps(json.dumps({"user": user, "groups": []}))
    page.add_init_script(f"sessionStorage['runwire.identity'] ??= {identity}")


def say(page, text):
    box = page.locator("#composer form > textarea")
    box.fill(text)
    box.press("Enter")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()
