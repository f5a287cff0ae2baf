import pytest
from miniature_lite import Site
from serving import serving_folder

from tfwheels.files import remove


@pytest.fixture(scope="session")
def new_site(tmp_path_factory, request):
    root = tmp_path_factory.mktemp("sité one")
    with serving_folder(root / "mirror") as url:
        site = Site(root, url)
        yield site
    if not request.session.testsfailed:
        remove(site.cache)


@pytest.fixture(scope="session")
def first(new_site):
    """The cold build. Later ones find its output base, as a user's would."""
    wheelhouse = new_site.root / "first"
    return wheelhouse, new_site.build(wheelhouse)


@pytest.fixture(scope="session")
def site(new_site, first):
    """No test has the site before its cold build, so the order of tests does not matter."""
    return new_site
