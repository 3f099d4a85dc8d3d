"""The state machine's definition, for the CDK stack and the local stack alike."""

from importlib.resources import files


def definition(*, partition: str, worker_arn: str, approve_arn: str) -> str:
    text = files(__package__).joinpath("machine.asl.json").read_text()
    for name, value in {"Partition": partition, "WorkerFunction": worker_arn, "ApproveFunction": approve_arn}.items():
        text = text.replace(f"${{{name}}}", value)
    return text
