import pytest

from tests.harness import IRIS, Redis, Service, eventually
from tests.tables import customers, of_objects


def pytest_collection_modifyitems(items):
    """The library's short tests go last, so that no long one is left to run alone."""
    items.sort(key=lambda item: item.nodeid.startswith(("tests/halfspace/", "tests/solvers/")))


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """Shared by the tests that leave the service as they found it."""
    with Service(tmp_path_factory.mktemp("service"), workers=2, api_processes=2) as started:
        yield started


@pytest.fixture(scope="session")
def api(service):
    return service.api


@pytest.fixture(scope="session")
def iris(api):
    return api.upload(IRIS)


@pytest.fixture(scope="session")
def iris_model(api, iris):
    return api.train(iris, "species", solver="logistic", name="iris-shared")


@pytest.fixture(scope="session")
def churn(api):
    return api.upload(of_objects(customers()))


@pytest.fixture(scope="session")
def churn_model(api, churn):
    return api.train(churn, solver="logistic")


@pytest.fixture
def redis_server(tmp_path):
    with Redis(tmp_path / "redis") as server:
        eventually(server.client.ping)
        yield server
