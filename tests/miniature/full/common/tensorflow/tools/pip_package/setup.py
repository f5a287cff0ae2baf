import sys

from setuptools import Distribution, setup

_VERSION = "@VERSION@"
REQUIRED_PACKAGES = "@REQUIRES@"

project_name = "tensorflow"
if "--project_name" in sys.argv:
    at = sys.argv.index("--project_name")
    project_name = sys.argv[at + 1]
    del sys.argv[at : at + 2]


class BinaryDistribution(Distribution):
    def has_ext_modules(self):
        return True


setup(
    name=project_name,
    version=_VERSION,
    description="A miniature with the shape of TensorFlow's build",
    long_description="A miniature with the shape of TensorFlow's build.",
    install_requires=REQUIRED_PACKAGES.split(),
    packages=["tensorflow", "tensorflow.python"],
    package_data={"": ["*.so", "*.so.2", "*.txt", "*.zip"]},
    distclass=BinaryDistribution,
)
