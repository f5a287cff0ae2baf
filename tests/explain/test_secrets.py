import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfwheels.explain.secrets import without_secrets

# Whatever stands between its two ends, neither may show.
SECRETS = st.text(
    string.ascii_letters + string.digits + string.punctuation + "é€", max_size=12
).map("Zq7{}Xw9".format)
PLACES = [
    "https://me:{}@mirror.test/debian",
    "GET http://me:{}@127.0.0.1:8080/a/b.tar.gz from byte 0",
    "Failed to parse: 'http://me:{}@mirror.test/simple/'",
    "--remote_cache=grpcs://me:{}@farm.test",
    "a=http://open.test/x,http://me:{}@mirror.test",
    "password = {} and more",
    "  [line  2]: 'password={}\\n'",
    "TWINE_PASSWORD={} tfwheels publish",
    "--remote_header=x-farm-api-key={}",
    "--action_env=GITHUB_TOKEN={}",
    "> Authorization: Bearer {}",
    "twine upload --password {} a.whl",
    '{{"client_secret": "{}"}}',
    "token: {}",
    "--repo_env=NEXUS_PWD={}",
    "curl -sSL -u me:{} https://mirror.test/a",
    "mysql -h db -p{}",
    "docker login -u me -p {} images.test",
]
PLAIN = st.text(string.ascii_letters + string.digits + "-_", max_size=12).map("Zq7{}Xw9".format)
PLAIN_PLACES = [
    "https://{}@mirror.test/simple",
    "https://mirror.test/t/{}/conda-forge",
    "https://mirror.test/debian?token={}",
    "https://mirror.test/a.whl?se=1&sig={}&sp=r",
    "proxy=me:{}@proxy.test:3128",
    "Using pypi-AgEIcHlwaS5vcmcCJ{}",
]


@pytest.mark.parametrize("place", PLACES + PLAIN_PLACES)
@settings(max_examples=25)
@given(data=st.data())
def test_no_part_of_a_secret_shows(place, data):
    line = place.format(data.draw(SECRETS if place in PLACES else PLAIN))
    said = without_secrets(f"before\n{line}\nafter")
    assert "Zq7" not in said and "Xw9" not in said
    assert said.startswith("before\n") and said.endswith("\nafter")
    assert without_secrets(said) == said


def test_the_host_and_the_path_are_still_named():
    assert without_secrets("http://me:a/b#c@mirror.test/x?sig=1&a=2") == (
        "http://****@mirror.test/x?sig=****&a=****"
    )


@pytest.mark.parametrize(
    "text",
    [
        "https://feeds.test/org/_packaging/feed@Release/pypi/simple",
        "images.test/manylinux:2014@sha256:0123 manylinux:2014@sha256:0123",
        "libc.so.6:memcpy@GLIBC_2.14 @@ruy//ruy:context @ruy//ruy:context pkg:pypi/numpy@1.26.4",
        "PIP_EXTRA_INDEX_URL=file:///srv/t/site/ pip install tokenizers==0.1 token==1",
        "Set TWINE_USERNAME and TWINE_PASSWORD to an account that may read it.",
        "a.cc:1:2: error: unexpected token: x; in xla::token::Make",
        "patch:fix@v2.1.patch file:///a:b/fix@v2.1.patch //pkg:token=a mkdir -pv cp -pr a b",
    ],
)
def test_other_text_is_left_alone(text):
    assert without_secrets(text) == text
