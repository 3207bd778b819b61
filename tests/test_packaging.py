from importlib import resources

import pytest


@pytest.mark.parametrize("package", ["corpus", "fuzz", "oracle", "shrinker"])
def test_every_package_ships_its_type_annotations(package):
    assert resources.files(package).joinpath("py.typed").is_file()
