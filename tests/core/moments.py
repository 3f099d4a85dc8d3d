"""Ways to put something between two of a function's calls."""

from tests.core import shop

HI, TEA = {"message": "hi"}, {"item": "tea"}
LAPSED = 301
# A holder that never reads its control item learns of a change only when a write is refused.
DEAF = {"timing": {"tick": 100}}


def names():
    return [effect[0] for effect in shop.EFFECTS]


def held_invoke(world, *start, **more):
    world.holding = True
    run_id = world.start(*start, **more)
    world.holding = False
    return run_id, world.held.pop()[1]


def failure_record(payload, request_id):
    return {"requestContext": {"requestId": request_id}, "requestPayload": payload}


def just_before(world, call, mention, action):
    """Do `action` once, before the first such call to the table that has `mention`. The result says if it came."""
    came = []

    def hook(name, arguments):
        if name == call and mention in repr(arguments) and not came:
            came.append(name)
            action()

    world.before_table_call = hook
    return came


def fail(error):
    def action(*arguments, **keywords):
        raise error

    return action


def recover(world):
    """Let the sweep restart a run whose worker has crashed."""
    world.idle()
    assert len(world.crashes) == 1
    world.crashes.clear()
    world.clock.ahead += LAPSED
    world.sweep()
