"""One user's conversation over the `/chat` routes, and what the services hold for them."""

import asyncio
import json

from runwire import GraphQLService
from runwire.testing import Reply
from tests.coach.services import FakeCaller


def started_by(stack):
    """The example services that the stack itself runs."""
    (urls,) = stack.data_dir.rglob("services.json")
    key = urls.with_name("signing.key").read_text()
    return {name: {"url": url, "key": key} for name, url in json.loads(urls.read_text()).items()}


class Chat:
    def __init__(self, stack, user, services, model=None):
        self.http, self.user, self.services, self.model = stack.http(user), user, services, model
        self.conversation = None

    def post(self, message, reading=None, **more):
        if reading:
            self.model.script(Reply(output=reading))
        return self.http.post("/chat/send", json={"message": message, "conversation_id": self.conversation, **more})

    def send(self, message, reading=None, **more):
        response = self.post(message, reading, **more)
        assert response.status_code == 200, response.text
        self.conversation = response.json()["conversation_id"]
        return response.json()

    def act(self, answer, action, **more):
        ids = {name: answer[name] for name in ("workflow_id", "conversation_id")}
        return self.http.post("/chat/approve", json={**ids, "action": action, **more})

    def get(self, route, **params):
        params["conversation_id"] = self.conversation
        return self.http.get(f"/chat/{route}", params=params).raise_for_status().json()

    def workflows(self):
        return self.get("workflows")["workflows"]

    def stored(self, query, arguments=None, service="practices"):
        endpoint = GraphQLService(**self.services[service], depth=4, timeout=60)
        return asyncio.run(endpoint.call(FakeCaller(self.user), query, arguments))

    def meals(self):
        return self.stored("mealsByUserAndDateRange", {"startDate": "2000-01-01", "endDate": "2100-01-01"}, "meals")
