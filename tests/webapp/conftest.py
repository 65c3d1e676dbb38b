import pytest

from tests.webapp.desk import Desk


@pytest.fixture(scope="session")
def desk(site):
    """Shared by tests that do not mind each other's entries."""
    return Desk(site, "desk").publish()
