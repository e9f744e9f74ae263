import pytest

from driftset.baskets.files.read import read_file
from driftset.settings.input import FileSettings, InputSettings
from tests.baskets.entries import entries


@pytest.fixture
def read(tmp_path):
    def read(content, name="data", timed=False, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        groups = InputSettings.among(options), FileSettings.among(options)
        return entries(read_file(path, *groups, timed=timed))

    return read


@pytest.fixture
def baskets(read):
    return lambda *arguments, **options: [items for *_, items in read(*arguments, **options)]
