"""Synthesizes a stage, and reads what came out."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from runwire.config.manifest import Manifest
from tests.support import ROOT, need

# Without staging, the template points into the build cache, and nothing is copied.
CONTEXT = {"aws:cdk:disable-asset-staging": True, "aws:cdk:enable-asset-metadata": True}


def new_app(folder, **context):
    need("node")
    from aws_cdk import App

    return App(outdir=str(folder), context=CONTEXT | context)


def synthesize(folder, stage, config=ROOT / "config", **context):
    """As cdk.json's app does. A finding of cdk-nag stands in the assembly's report."""
    app = new_app(folder, stage=stage, **context)
    from aws_cdk import Validations
    from cdk_nag import AwsSolutionsChecks

    from runwire_infra import RunwireStack

    stack = RunwireStack(app, project=ROOT, config=config)
    Validations.of(app).add_plugins(AwsSolutionsChecks(app))
    app.synth()
    return Assembly(folder, stack.stack_name)


def spelled(value):
    """A CloudFormation value as text, with each reference in angle brackets."""
    match value:
        case {"Fn::Join": [separator, parts]}:
            return separator.join(map(spelled, parts))
        case {"Fn::GetAtt": [name, _]} | {"Ref": name}:
            return f"<{name}>"
    return value


def listed(value):
    return value if isinstance(value, list) else [value]


@dataclass
class Assembly:
    folder: Path
    name: str

    @property
    def template_path(self):
        return self.folder / f"{self.name}.template.json"

    @cached_property
    def template(self):
        return json.loads(self.template_path.read_text())

    @property
    def resources(self):
        return self.template["Resources"]

    @property
    def findings(self):
        report = json.loads((self.folder / "validation-report.json").read_text())
        return [violation for plugin in report["pluginReports"] for violation in plugin["violations"]]

    def all(self, kind):
        """The properties of each resource of a type, by logical id."""
        return {
            name: one.get("Properties", {}) for name, one in self.resources.items() if one["Type"] == f"AWS::{kind}"
        }

    def id_of(self, kind):
        (name,) = self.all(kind)
        return name

    def only(self, kind):
        return self.all(kind)[self.id_of(kind)]

    def function_id(self, name):
        functions = self.all("Lambda::Function")
        return next(key for key, one in functions.items() if one.get("FunctionName") == f"{self.name}-{name}")

    def function(self, name):
        return self.resources[self.function_id(name)]["Properties"]

    def function_behind(self, reference):
        """The name of the function that a reference leads to, through its alias if it has one."""
        resource = self.resources[spelled(reference).rpartition("<")[2].partition(">")[0]]
        target = resource["Properties"]["FunctionName"]
        return target.removeprefix(f"{self.name}-") if isinstance(target, str) else self.function_behind(target)

    def allowed(self, role):
        """Each action that a role may take, with its resources."""
        role_id = role["Fn::GetAtt"][0]
        assert not {"ManagedPolicyArns", "Policies"} & self.resources[role_id]["Properties"].keys()
        actions = {}
        for policy in self.all("IAM::Policy").values():
            for statement in policy["PolicyDocument"]["Statement"] if {"Ref": role_id} in policy["Roles"] else ():
                for action in listed(statement["Action"]):
                    actions.setdefault(action, set()).update(map(spelled, listed(statement["Resource"])))
        return actions

    def may(self, function):
        return self.allowed(self.function(function)["Role"])

    def asset(self, logical_id):
        return self.folder / self.resources[logical_id]["Metadata"]["aws:asset:path"]

    @property
    def code(self):
        return self.asset(self.function_id("worker"))

    def layer(self, function):
        (layer,) = self.function(function)["Layers"]
        return self.asset(layer["Ref"]) / "python"

    @cached_property
    def manifest(self):
        return Manifest.model_validate_json((self.code / "manifest.json").read_bytes())

    def routes(self, protocol):
        """Each route key of the HTTP or the WEBSOCKET API, with its function."""
        integrations = self.all("ApiGatewayV2::Integration")
        return {
            route["RouteKey"]: self.function_behind(
                integrations[spelled(route["Target"]).removeprefix("integrations/<")[:-1]]["IntegrationUri"]
            )
            for route in self.all("ApiGatewayV2::Route").values()
            if route["ApiId"] == {"Ref": self.api(protocol)}
        }

    def api(self, protocol):
        return next(name for name, api in self.all("ApiGatewayV2::Api").items() if api["ProtocolType"] == protocol)
