import pytest
from hypothesis import settings

from tests.stack import Site, shop_dump

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A running site with the dataset `shop`, whose main task predicts `customers.tier`."""
    site = Site(tmp_path_factory.mktemp("site") / "home")
    with site.up("--no-starter", "--no-learner"):
        site.add("shop", shop_dump(), "--target", "customers.tier", "--exclude", "customers.spend")
        yield site
    site.erase()


@pytest.fixture
def new_site(tmp_path):
    """A site of the test's own, not yet started."""
    site = Site(tmp_path / "a home")
    yield site
    site.erase()
