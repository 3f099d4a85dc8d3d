"""Runwire on AWS, as a CDK construct and a stack. docs/deploying.md describes both."""

from runwire_infra.construct import Runwire
from runwire_infra.stack import RunwireStack

__all__ = ["Runwire", "RunwireStack"]
