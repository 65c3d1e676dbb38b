import pytest

from relarium_learner.training.devices import prepare_device


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    prepare_device()
