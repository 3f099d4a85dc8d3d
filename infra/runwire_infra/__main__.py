"""The CDK app that cdk.json names: one stage, checked by cdk-nag."""

import sys

from aws_cdk import App, Validations
from cdk_nag import AwsSolutionsChecks

from runwire.errors import ConfigError
from runwire_infra import RunwireStack

app = App()
try:
    RunwireStack(app)
except ConfigError as error:
    sys.exit(str(error))
Validations.of(app).add_plugins(AwsSolutionsChecks(app))
app.synth()
