"""Agno's AgentOS with its sessions in SQLite, and no token check."""

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.anthropic import Claude
from agno.os import AgentOS

agent = Agent(
    id="chat", model=Claude(id="scripted"), instructions="Answer.", db=SqliteDb(db_file="agno.db"), telemetry=False
)
app = AgentOS(agents=[agent], telemetry=False).get_app()
