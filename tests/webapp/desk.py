"""A dataset of a test's own on a running site, and submissions to it."""

from dataclasses import dataclass

import httpx

from tests.stack import Site, shop_dump


@dataclass
class Desk:
    site: Site
    name: str

    def publish(self, seed=0, target="customers.tier"):
        dump = shop_dump(seed=seed)
        self.site.add(self.name, dump, "--target", target, "--exclude", "customers.city")
        return self

    @property
    def url(self):
        return f"{self.site.url}/api/v1/datasets/{self.name}/tasks/main"

    def get(self, view="", **query):
        return httpx.get(self.url + view, params=query)

    def entries(self, **query):
        return self.get("/scores", **query).raise_for_status().json()["entries"]

    def predictions(self, wrong=0):
        """The true tiers, but for the first `wrong` customers."""
        other = {"basic": "gold", "gold": "basic"}
        rows = self.site.guest_sql(f"SELECT id, tier FROM `{self.name}`.customers ORDER BY id")
        lines = [f"{key},{other[tier] if key <= wrong else tier}" for key, tier in rows]
        return "\n".join(["id,prediction", *lines])

    def submit(self, body, token=None, **query):
        headers = bearer(token or self.site.token)
        return httpx.post(f"{self.url}/predictions", params=query, content=body, headers=headers)

    def report(self, **fields):
        return httpx.post(f"{self.url}/scores", json=fields, headers=bearer(self.site.token))


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def refusal(response, status):
    """The one line with which the API refuses."""
    assert response.status_code == status, response.text
    assert list(response.json()) == ["detail"]
    (line,) = response.json()["detail"].splitlines()
    return line
