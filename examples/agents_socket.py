"""Talks to the librarian or the forecaster over the /agents/stream socket.

Start `runwire dev`, then:
    python examples/agents_socket.py "How do I cancel a run?"
    python examples/agents_socket.py --experiment "Find the best model for next week"
"""

import argparse
import json
from urllib.parse import urlencode

from websockets.sync.client import connect

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("text", help="a question, or an experiment's objective")
parser.add_argument("--experiment", action="store_true")
parser.add_argument("--url", default="http://127.0.0.1:8000")
parser.add_argument("--token", help="not needed on the local stack")
args = parser.parse_args()

if args.experiment:
    agent = "experiment_orchestrator"
    payload = {"objective": args.text, "store_id": 1, "product_id": 1, "auto_deploy": True}
else:
    agent, payload = "rag_assistant", {"query": args.text}

query = f"?{urlencode({'token': args.token})}" if args.token else ""
with connect(f"{args.url.replace('http', 'ws', 1)}/agents/stream{query}") as socket:
    socket.send(json.dumps({"type": "query", "agent": agent, "payload": payload}))
    for frame in map(json.loads, socket):
        if frame["type"] == "token":
            print(frame["content"], end="", flush=True)
        elif frame["type"] == "tool_call" and frame["status"] != "started":
            print(f"[{frame['tool']}] {frame['summary']}")
        elif frame["type"] == "error":
            raise SystemExit(frame["content"])
        elif frame["type"] == "complete" and frame["status"] == "awaiting_approval":
            action = frame["result"]["report"]["pending_action"]
            approved = input(f"\nApprove {action}? [y/N] ").strip().lower() in ("y", "yes")
            decision = {"session_id": frame["session_id"], "action": action, "approved": approved}
            socket.send(json.dumps({"type": "approve", "agent": agent, "payload": decision}))
        elif frame["type"] == "complete":
            print(f"\n{json.dumps(frame['result'], indent=2, ensure_ascii=False)}")
            break
