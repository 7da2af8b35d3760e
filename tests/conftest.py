"""Settings for every test: a cache of their own, repeatable property tests, and `--long`."""

import os
import tempfile

from hypothesis import HealthCheck, settings
from outside import DATA
from references import prepare_tiktoken_cache

settings.register_profile(
    "tokmill", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("tokmill")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests that take minutes")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: takes minutes, and runs only with --long")
    if not hasattr(config, "workerinput"):  # pytest-xdist's workers inherit the folder
        scratch = tempfile.TemporaryDirectory(prefix="tokmill-tests-")
        config.add_cleanup(scratch.cleanup)
        os.environ["TOKMILL_CACHE"] = os.path.join(scratch.name, "tokmill")
        if DATA.is_dir():  # known names then load with no network
            os.environ["TIKTOKEN_CACHE_DIR"] = str(prepare_tiktoken_cache(os.path.join(scratch.name, "tiktoken")))


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]
