# The agents of this deployment. docs/configuration.md lists every key.
agents:
  writer:
    entry: runwire_agents.writer.agent:write
    routes: runwire_agents.writer.routes:routes
    settings: prompts.yaml
    settings_type: runwire_agents.writer.schemas:Prompts
    history_runs: 5
    examples:
      - {text: "hi sam, cant make it tmrw, can we do friday", buttonId: polish, roleId: work_email}
      - {text: "这个方案我觉得还行，但是预算有点高。", buttonId: translate, roleId: work_email}
