"""Names for AWS calls that stay the same from one play to the next, however threads interleave and batches merge."""

import json
import re


def names_of(method, arguments):
    """A post or an announcement has one name for each event that it carries."""
    if method == "post_to_connection":
        return [f"post {event['type']}" for event in json.loads(arguments["Data"]).get("events", ())]
    if method == "put_events":
        return [f"announce {entry['DetailType']}" for entry in arguments["Entries"]]
    if method == "transact_write_items":
        return [f"commit {_purpose(writes_of(arguments))}"]
    if method in ("put_item", "update_item"):
        return [f"{method.removesuffix('_item')} {_purpose([arguments])}"]
    if method == "get_item":
        return [f"get {kind_of(arguments)}"]
    if method == "query":
        bound = arguments["ExpressionAttributeValues"][":high"]["S"]
        return [f"query {'index' if 'IndexName' in arguments else _kind(bound)}"]
    if method == "invoke":
        return [f"invoke {arguments['FunctionName'].removeprefix('runwire-')}"]
    return [method]


def writes_of(arguments):
    if "TransactItems" in arguments:
        return [write for entry in arguments["TransactItems"] for write in entry.values()]
    return [arguments]


def kind_of(write):
    return _kind((write.get("Key") or write["Item"])["sk"]["S"])


def _kind(sort_key):
    marks = {"#E#": "batch", "#J#": "journal", "#P#": "pause", "#M#": "message", "#HEAD": "session", "RUN#": "run"}
    return next((kind for mark, kind in marks.items() if mark in sort_key), sort_key.partition("#")[0].lower())


def _purpose(writes):
    by_kind = {kind_of(write): write for write in reversed(writes)}
    if "journal" in by_kind and "body" in by_kind["journal"]["Item"]:
        entry = json.loads(by_kind["journal"]["Item"]["body"]["S"])
        path = entry["path"].removeprefix("!undo:")
        what = "model" if "/model#" in path else entry["name"] or "ending"
        what = f"undo {what}" if entry["path"] != path else f"pause {what}" if entry["pause_id"] else what
        return f"{'start' if entry['result'] is None else 'finish'} {what}"
    if "journal" in by_kind:
        return "finish pack"
    if "batch" in by_kind:
        types = [event["type"] for event in json.loads(by_kind["batch"]["Item"]["body"]["S"])]
        return "run.resumed" if "run.resumed" in types else types[-1]
    if "pause" in by_kind:
        return "decision"
    if "Key" not in by_kind.get("run", {}):
        return next(iter(by_kind))
    names = by_kind["run"]["ExpressionAttributeNames"]
    changed = {names[alias] for alias in re.findall(r"#\w+", by_kind["run"]["UpdateExpression"])}
    purposes = {
        "settled": "settle",
        "epoch": "claim",
        "announced": "release",
        "lease_until": "renew",
        "restarts": "restart",
        "task_token": "token",
        "cancel": "cancel",
    }
    return next((purpose for name, purpose in purposes.items() if name in changed), "run")
