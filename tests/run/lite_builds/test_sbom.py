"""The bill of materials in a wheel that real Bazel built."""

import json
import zipfile

from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from miniature_lite import SOURCE, receipts

from tfwheels.steps.sbom import licence_files

INFO = "tflite_runtime-0.1.0.dist-info"


def test_it_is_valid_and_lists_what_was_compiled_in_with_its_licence(first):
    wheelhouse = first[0]
    receipt = receipts(wheelhouse)["3.12"]
    with zipfile.ZipFile(wheelhouse / receipt["wheel"]) as wheel:
        text = wheel.read(f"{INFO}/sboms/tfwheels.cdx.json").decode()
        licence = wheel.read(f"{INFO}/licenses/third_party/kernels/LICENSE")
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    components = {each["name"]: each for each in json.loads(text)["components"]}

    assert list(components) == ["kernels", "libstdc++", "tensorflow"]
    kernels = components["kernels"]
    (archive,) = (each for each in receipt["build"]["inputs"] if "kernels_1" in each["name"])
    assert (kernels["version"], kernels["hashes"][0]["content"]) == ("1", archive["sha256"])
    assert {"name": "tfwheels:patch", "value": "name.patch"} in kernels["properties"]
    assert licence == (SOURCE / "kernels/LICENSE").read_bytes()


def test_licences_are_found_at_the_top_then_a_level_down_then_in_a_readme(tmp_path):
    for name in ("readme.txt", "src/COPYING", "LICENSE.txt"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.touch()
        assert licence_files(tmp_path) == [path]
