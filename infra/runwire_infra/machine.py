"""The state machine that carries a run through its pauses."""

from aws_cdk import aws_iam as iam
from aws_cdk import aws_stepfunctions as sfn
from constructs import Construct

from runwire_functions.machine import definition
from runwire_infra.nag import accept, accept_wildcards
from runwire_infra.names import Names


def state_machine(scope: Construct, names: Names, *, tracing: bool) -> sfn.StateMachine:
    # Never a version: an execution outlives deploys, and must reach the code that is current when it wakes.
    worker, approve = names.function_arn("worker"), names.function_arn("approve")
    machine = sfn.StateMachine(
        scope,
        "Machine",
        state_machine_name=names.machine,
        definition_body=sfn.DefinitionBody.from_string(
            definition(partition=names.stack.partition, worker_arn=worker, approve_arn=approve)
        ),
        tracing_enabled=tracing,
    )
    machine.add_to_role_policy(iam.PolicyStatement(actions=["lambda:InvokeFunction"], resources=[worker, approve]))
    accept(machine, "SF1", "Step Functions keeps each execution's history for 90 days, and the worker logs every step.")
    if tracing:
        accept_wildcards(machine, ["*"], "X-Ray's actions have no resource type.")
    else:
        accept(machine, "SF2", "Tracing is the stage's choice: `tracing: true`.")
    return machine
