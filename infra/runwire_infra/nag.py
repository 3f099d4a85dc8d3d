"""Exceptions to cdk-nag's AwsSolutions rules. Each stands beside the resource that it is about, with its reason."""

from collections.abc import Iterable
from typing import Any

from aws_cdk import Acknowledgment, Stack, Validations
from constructs import IConstruct


def accept(resource: IConstruct, rule: str, reason: str) -> None:
    Validations.of(resource).acknowledge(Acknowledgment(id=f"AwsSolutions-{rule}", reason=reason))


def accept_wildcards(holder: IConstruct, arns: Iterable[str], reason: str) -> None:
    """Accept just these resources in the holder's policies, so that a wildcard added later is still reported."""
    for arn in arns:
        finding = f"AwsSolutions-IAM5[Resource::{_spelled(Stack.of(holder).resolve(arn))}]"
        # Validations.acknowledge refuses an id with a second `::`, which `<AWS::Partition>` brings.
        holder.node.add_metadata(Validations.ACKNOWLEDGED_RULES_METADATA_KEY, {finding: reason})


def _spelled(value: Any) -> str:
    """A CloudFormation value, as cdk-nag writes it in a finding's id."""
    match value:
        case {"Fn::Join": [separator, parts]}:
            return str(separator).join(map(_spelled, parts))
        case {"Fn::GetAtt": [resource, attribute]}:
            return f"<{resource}.{attribute}>"
        case {"Ref": resource}:
            return f"<{resource}>"
    return str(value)
