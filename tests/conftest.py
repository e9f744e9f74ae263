from hypothesis import HealthCheck, settings

pytest_plugins = ["pytester", "driftset.testing.plugin", "tests.services.fixtures"]

# Seeded, so that a failure in CI is the same failure everywhere; no deadline, as kernels compile.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
