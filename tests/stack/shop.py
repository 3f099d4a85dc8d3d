"""A project's own module. Tests copy it into a folder, and run commands there."""

import os
from contextlib import contextmanager

import click
from pydantic import BaseModel

from runwire import Caller, Run

VERSION = "first"


class Order(BaseModel):
    text: str


def surroundings(caller: Caller) -> dict:
    return {
        "version": VERSION,
        "colour": os.environ.get("SHOP_COLOUR"),
        "key": caller.secret("SHOP_KEY"),
        "settings": caller.settings,
        "stock": caller.workspace.store.get("stock"),
    }


async def describe(run: Run, order: Order) -> dict:
    return await run.step("look", lambda: surroundings(run.caller))


async def ship(run: Run, order: Order) -> str:
    return await run.approve("ship", order.text, expires=2 if order.text == "urgent" else 3600)


@contextmanager
def warehouse(workspace, folder):
    with (folder / "history").open("a", buffering=1) as history:
        history.write("opened\n")
        yield {"warehouse": {"url": f"local://{workspace.agent}"}}
        history.write("closed\n")


@click.command()
@click.argument("item")
@click.option("--count", type=int, default=1)
@click.pass_obj
def stock(workspace, item, count):
    """Put ITEM in stock."""
    workspace.store.put("stock", {item: count})
    click.echo(f"{count} {item}")
