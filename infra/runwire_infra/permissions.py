"""What each `Access` of the table of functions means in IAM."""

from collections.abc import Sequence
from dataclasses import dataclass

from aws_cdk import aws_iam as iam

from runwire_functions.catalog import Access, Function
from runwire_infra.nag import accept_wildcards
from runwire_infra.names import Names
from runwire_infra.storage import Storage


@dataclass(frozen=True)
class Allow:
    actions: Sequence[str]
    resources: Sequence[str]
    why_wildcard: str = ""


@dataclass(frozen=True)
class Permissions:
    names: Names
    storage: Storage
    connections: Sequence[str]
    event_bus: str
    auth_secrets: Sequence[str]
    stage_secrets: Sequence[str]

    def grant(self, role: iam.Role, function: Function) -> None:
        table = self.storage.table.table_arn
        callees = [*function.invokes, *([function.on_failure] if function.on_failure else [])]
        allowed = [
            Allow(["dynamodb:GetItem", "dynamodb:BatchGetItem"], [table]),
            Allow(["dynamodb:Query"], [table, *self.storage.index_arns]),
            Allow(["lambda:InvokeFunction"], [self.names.function_arn(name) for name in dict.fromkeys(callees)]),
            *(allow for access in Access if access in function.access for allow in self._meaning(access)),
        ]
        for allow in allowed:
            if allow.resources:
                role.add_to_policy(iam.PolicyStatement(actions=allow.actions, resources=allow.resources))
            if allow.why_wildcard:
                accept_wildcards(role, allow.resources, allow.why_wildcard)

    def _meaning(self, access: Access) -> list[Allow]:
        bucket = self.storage.bucket
        objects, any_key = [bucket.arn_for_objects("*")], "Objects are named at run time, in Runwire's own bucket."
        # IAM has no action for a transaction: it checks each of its parts.
        writes = ["PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem", "ConditionCheckItem"]
        read_secret = ["secretsmanager:GetSecretValue"]
        return {
            Access.WRITE_TABLE: [Allow([f"dynamodb:{name}" for name in writes], [self.storage.table.table_arn])],
            # Without leave to list, S3 answers a missing key with 403 instead of 404.
            Access.READ_BUCKET: [
                Allow(["s3:GetObject"], objects, any_key),
                Allow(["s3:ListBucket"], [bucket.bucket_arn]),
            ],
            Access.WRITE_BUCKET: [
                Allow(["s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"], objects, any_key)
            ],
            Access.SOCKETS: [
                Allow(["execute-api:ManageConnections"], self.connections, "API Gateway names each connection.")
            ],
            Access.AUTH_SECRET: [Allow(read_secret, self.auth_secrets)],
            Access.TOKEN_KEY: [Allow(read_secret, [self.storage.token_key_arn])],
            Access.STAGE_SECRETS: [Allow(read_secret, self.stage_secrets)],
            Access.START_MACHINE: [Allow(["states:StartExecution"], [self.names.machine_arn])],
            Access.WAKE_MACHINE: [
                Allow(
                    ["states:SendTaskSuccess"],
                    ["*"],
                    "AWS's authorization reference gives this action no resource type. It needs the task's token.",
                )
            ],
            Access.PUT_EVENTS: [Allow(["events:PutEvents"], [self.event_bus])],
        }[access]
