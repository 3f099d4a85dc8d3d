"""Runs an experiment on the sample sales, and asks before it deploys the winner.

Start `runwire dev`, then: python examples/forecaster_experiment.py [--url URL] [--token TOKEN]
"""

import argparse

from runwire import Client

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--url", default="http://127.0.0.1:8000")
parser.add_argument("--token", help="not needed on the local stack")
args = parser.parse_args()

client = Client(args.url, token=args.token)
run = client.start(
    "forecaster",
    {
        "objective": "Find the most accurate model for two weeks ahead",
        "store_id": 1,
        "product_id": 1,
        "constraints": {"model_types": ["moving_average"]},
        "auto_deploy": True,
    },
)
for event in client.events(run.run_id):
    if event["type"] == "data" and event["name"] == "backtest":
        print(f"{event['value']['label']:<36} MAE {event['value']['metrics']['mae']:.2f}")
    elif event["type"] == "text.delta":
        print(event["text"])
    elif event["type"] == "pause.opened":
        pause = event["pause"]
        agreed = input(f"{pause['name']} {pause['payload']}? [y/N] ").strip().lower() in ("y", "yes")
        client.decide(run.run_id, pause["pauseId"], "approve" if agreed else "reject")
    elif event["type"] == "run.failed":
        raise SystemExit(event["error"]["message"])
