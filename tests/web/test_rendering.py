"""What the console makes of text, schemas and data events."""

import json

import pytest
from playwright.sync_api import expect
from pydantic import BaseModel

from runwire.testing import Reply, ToolCall
from tests.web.helpers import say

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
LINK = '<a href="{0}" title="{0}" target="_blank" rel="noopener noreferrer">{1}</a>'
MARKDOWN = {
    "**a** *b* `<c>` ~~d~~": "<p><strong>a</strong> <em>b</em> <code>&lt;c&gt;</code> <del>d</del></p>",
    "snake_case_name, 2 * 3 * 4, \\*x\\*": "<p>snake_case_name, 2 * 3 * 4, *x*</p>",
    "**not closed yet": "<p>**not closed yet</p>",
    "# T\ntext\n---": "<h3>T</h3><p>text</p><hr>",
    "3. a\n   - b\n\n4. c": '<ol start="3"><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ol>',
    "```py\n**a**\n\n<b>": '<pre tabindex="0"><code>**a**\n\n&lt;b&gt;</code></pre>',
    "> a\n> b": "<blockquote><p>a\nb</p></blockquote>",
    "a | b\n--|--\n1 | 2": '<div class="table"><table><thead><tr><th scope="col">a</th><th scope="col">b</th></tr>'
    "</thead><tbody><tr><td>1</td><td>2</td></tr></tbody></table></div>",
    "[a](https://example.com/a_(b))": f"<p>{LINK.format('https://example.com/a_(b)', 'a')}</p>",
    "![a](https://example.com/a.png)": f"<p>{LINK.format('https://example.com/a.png', 'a')}</p>",
    "See https://example.com.": f"<p>See {LINK.format('https://example.com', 'https://example.com')}.</p>",
    "[a](JavaScript:alert(1)) [b](data:text/html,x) [c](/v1)": "<p>[a](JavaScript:alert(1)) [b](data:text/html,x) "
    "[c](/v1)</p>",
}


def test_markup_stays_text_in_input_model_output_and_tool_results(console, model):
    page = console()
    model.script(Reply(tool_calls=[ToolCall("find_order", {"order_id": MARKUP})]), MARKUP)
    say(page, MARKUP)
    expect(page.locator(".answer")).to_have_text(MARKUP)
    expect(page.locator(".input")).to_have_text(MARKUP)
    expect(page.locator(".tool .gist")).to_contain_text(f"order {MARKUP} is shipped")
    expect(page.locator("#sessions")).to_contain_text("<img src=x")
    page.get_by_role("button", name="Events").click()
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    expect(page.locator("body script, img[onerror]")).to_have_count(0)


def test_markdown(console):
    render = """async (texts) => {
      const { markdown } = await import("/console/markdown.js");
      return texts.map((text) => markdown(text).innerHTML);
    }"""
    page = console()
    assert dict(zip(MARKDOWN, page.evaluate(render, list(MARKDOWN)), strict=True)) == MARKDOWN
    awkward = [mark * 5000 + "end" for mark in ("> ", "- ", "[", "**a ", "`a", "_", "|\n")]
    assert all("end" in html for html in page.evaluate(render, awkward))


class Leg(BaseModel):
    to: str
    km: float | None = None
    legs: list["Leg"] = []


class Trip(BaseModel):
    name: str
    notes: str | None
    paid: bool
    tags: list[str]
    extra: dict[str, int]
    legs: list[Leg]
    back: Leg | None = None


@pytest.mark.parametrize("back", [None, Leg(to="home")])
def test_an_untouched_form_gives_back_its_value(console, back):
    legs = [Leg(to="", km=1e-9, legs=[Leg(to="字")])]
    trip = Trip(name="a\nb", notes=None, paid=False, tags=[], extra={"a": 0}, legs=legs, back=back).model_dump()
    read = """async ([schema, value]) => {
      const { node, read } = (await import("/console/form.js")).field("", schema, value);
      const form = document.createElement("form");
      form.append(node);
      return [form.checkValidity(), JSON.parse(JSON.stringify(read()))];
    }"""
    assert console().evaluate(read, [Trip.model_json_schema(), trip]) == [True, trip]


def test_data_events_are_shown_by_name_and_odd_shapes_as_json(console, stack, user):
    def backtest(name, mae):
        fold = {"test_start": "2025-03-02", "test_end": "2025-03-03", "actuals": [1, 3], "forecasts": [2, 2]}
        metrics = {"mae": mae, "smape": 1, "wape": None, "bias": 0}
        return ["backtest", {"run_id": name, "label": name, "metrics": metrics, "folds": [fold, fold]}]

    draft = {"id": "d", "type": "email", "missing": [], "to": ["a@example.com"], "cc": None}
    events = [
        ["citation", {"number": 1, "source_path": "a.md", "snippet": MARKUP, "relevance_score": 0.5}],
        backtest("naive", 2),
        backtest("seasonal", 1),
        ["draft.created", {**draft, "version": 1, "body": "Old"}],
        ["draft.updated", {**draft, "version": 2, "body": "New"}],
        ["plan", "not the office's shape"],
        ["constructor", None],
    ]
    stack.client(user).start("cards", {"events": events}, session_id="cards")
    page = console("cards/cards")
    expect(page.locator(".answer")).to_have_text("Done.")
    expect(page.locator(".citations blockquote")).to_have_text(MARKUP)
    expect(page.locator(".chart polyline")).to_have_count(6)
    expect(page.get_by_role("row").filter(has_text="Best")).to_contain_text("seasonal")
    expect(page.locator(".letter")).to_have_text(["New"])
    expect(page.locator(".turn > details > summary")).to_have_text(["Data: plan", "Data: constructor"])


def test_an_edit_changes_nothing_that_was_not_touched(console):
    schema = {
        "properties": {
            "note": {"type": "string"},
            "stops": {"type": "array", "items": {"enum": ["oslo", "rome"]}},
            "csv": {"type": "string"},
            "limit": {"anyOf": [{"type": "integer"}, {"type": "string"}, {"type": "null"}], "default": 5},
        }
    }
    payload = {"note": "old", "stops": ["rome", "oslo", "rome"], "csv": "a,b\r\n1,2\r\n", "limit": None}
    edit = """async (text) => {
      const { field } = await import("/console/form.js");
      const { node, read } = field("", ...JSON.parse(text));
      node.querySelector("input").value = "new";
      return read();
    }"""
    assert console().evaluate(edit, json.dumps([schema, payload])) == payload | {"note": "new"}
