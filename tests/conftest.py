import sys
from itertools import chain, groupby, zip_longest

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["pytester", "driftset.testing.plugin", "tests.services.fixtures"]

# Seeded, so that a failure in CI is the same failure everywhere; no deadline, as kernels compile.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

BROKERS = {"driftset_broker", "driftset_start_worker", "driftset_start_cluster"}


@pytest.fixture(scope="session", autouse=True)
def one_signature_for_each_kernel():
    """`driftset compile` makes only one. In an image, any other is compiled in every run."""
    yield
    from driftset.jit.cache import KernelCache

    modules = [module for name, module in sys.modules.items() if name.startswith("driftset.")]
    for value in chain.from_iterable(vars(module).values() for module in modules):
        if isinstance(getattr(value, "_cache", None), KernelCache):
            assert len(value.signatures) <= 1, value


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Files that wait for Kafka take turns with those that compute, and the longest start first."""
    waiting, computing = [], []
    for _, tests in groupby(items, lambda item: item.path):
        tests = list(tests)
        waits = sum(not BROKERS.isdisjoint(test.fixturenames) for test in tests)
        rank = tests[0].path.name != "test_faults.py", -waits
        (waiting if waits else computing).append((rank, tests))
    waiting.sort(key=lambda file: file[0])
    files = filter(None, chain.from_iterable(zip_longest(waiting, computing)))
    items[:] = [test for _, tests in files for test in tests]
