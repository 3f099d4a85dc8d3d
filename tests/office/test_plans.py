import asyncio

import pytest

from runwire import Failed, Plan


class FakeRun:
    def __init__(self):
        self.reports = []

    def progress(self, message, percent=None, eta_seconds=None):
        self.reports.append((message, percent, eta_seconds))

    async def parallel(self, *awaitables):
        return await asyncio.gather(*awaitables)


async def echo(results):
    return dict(results)


async def fail(results):
    raise Failed("tool_failed", "down")


def planned(**tasks):
    plan = Plan()
    for name, options in tasks.items():
        plan.add(name, options.pop("work", echo), **options)
    return plan


def test_questions_wait_for_all_that_needs_no_answer_and_come_one_at_a_time():
    plan = planned(who={"asks": True}, when={"asks": True}, a={}, b={"after": ["a"]}, c={"after": ["who"]})
    assert plan.groups() == [["a"], ["b"], ["who"], ["c"], ["when"]]


def test_a_cycle_an_unknown_name_and_a_repeated_name_are_refused():
    with pytest.raises(ValueError, match="cycle: a -> b -> a"):
        planned(a={"after": ["b"]}, b={"after": ["a"]}).groups()
    with pytest.raises(ValueError, match="'a' waits for 'z'"):
        planned(a={"after": ["z"]}).groups()
    with pytest.raises(ValueError, match="two tasks"):
        planned(a={}).add("a", echo)


def test_a_group_runs_side_by_side():
    barrier = asyncio.Barrier(3)
    plan = planned(**{name: {"work": lambda _: asyncio.wait_for(barrier.wait(), 30)} for name in "abc"})
    assert sorted(asyncio.run(plan.execute(FakeRun())).values()) == [0, 1, 2]


def test_a_failure_skips_only_what_cannot_do_without_it():
    plan = planned(a={"work": fail}, b={}, c={"after": ["a"]}, d={"after": ["c"]}, e={"after": "ab", "tolerant": True})
    results = asyncio.run(plan.execute(FakeRun()))
    assert [results[name].code for name in "acd"] == ["tool_failed", "skipped", "skipped"]
    assert results["e"] == {"a": results["a"], "b": {}}


def test_progress_weighs_tasks_and_counts_a_group_by_its_slowest():
    run = FakeRun()
    plan = planned(a={"seconds": 1, "phrase": "A"}, b={"seconds": 3}, c={"seconds": 4, "after": ["a"]})
    asyncio.run(plan.execute(run))
    assert run.reports == [("A", 0, 7), ("A", 12, 7), ("b", 12, 7), ("b", 50, 4), ("c", 50, 4), ("c", 100, 0)]
