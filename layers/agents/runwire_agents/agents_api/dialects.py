"""The agents behind the `/agents` routes. A module is imported only when its agent is asked for."""

import importlib

from runwire_agents.agents_api.exchange import Dialect


def dialect_of(agent: str) -> Dialect:
    dialect: Dialect = importlib.import_module(f"runwire_agents.{agent}.routes").DIALECT
    return dialect
