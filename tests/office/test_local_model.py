import pytest

from runwire.testing import LocalStack
from tests.support import SMALL_MODEL, shipped_config


@pytest.mark.local_model
def test_the_local_model_drafts_an_invitation_from_the_sample(tmp_path):
    with LocalStack(shipped_config(tmp_path, "office", stage=SMALL_MODEL), models=["local"]) as stack:
        client = stack.client("dev")
        run = client.start("office", {"message": "Find 30 minutes with Sam next week and draft the invitation"})
        asking = client.wait(run.run_id, timeout=240)
        assert asking.pauses, asking.error or asking.output
        [pause] = asking.pauses
        client.decide(run.run_id, pause.pause_id, "answer", value="Sam Lee")
        [draft] = client.wait(run.run_id, timeout=120).output["drafts"]
    assert (draft["attendees"], draft["missing"]) == (["sam.lee@example.com"], [])
