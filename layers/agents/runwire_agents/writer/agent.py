"""The writer's one model call."""

import re

from pydantic_ai import Agent

from runwire import Failed, Run
from runwire_agents.writer.schemas import Prompts, Rewrite, localized

_HAN = re.compile(r"[\u4e00-\u9fff]")
_KANA_OR_HANGUL = re.compile(r"[\u3040-\u30ff\uac00-\ud7af]")
_LATIN_WORD = re.compile(r"[A-Za-z]+")

rewriter = Agent()


async def write(run: Run, request: Rewrite) -> str:
    """Polishes, expands or translates text for a work email, a chat or technical writing."""
    prompts: Prompts = run.caller.settings
    if problem := prompts.why_not(request):
        raise Failed("invalid_input", problem)
    instructions = prompts.buttons[request.button_id].instructions
    return await run.agent(
        "rewrite",
        rewriter,
        prompts.render(request),
        instructions=localized(instructions, ["zh" if _is_chinese(request.text) else "en"]) if instructions else None,
        history=True,
        remember=True,
    )


def _is_chinese(text: str) -> bool:
    """Chinese with English terms in it is Chinese; English that quotes a Chinese name is not."""
    return not _KANA_OR_HANGUL.search(text) and len(_HAN.findall(text)) > len(_LATIN_WORD.findall(text))
