"""What the user asked for, with nothing left open."""

from dataclasses import dataclass

from tfwheels.recipe.catalog import Entry
from tfwheels.recipe.model import Recipe
from tfwheels.recipe.products import Product, product_of
from tfwheels.target import Arch, Target

ENGINES = ("docker", "podman", "host")
MODES = ("native", "cross", "emulated")
SOURCES = ("debian", "upstream")


@dataclass(frozen=True)
class Place:
    """Where compilers run: on this machine, or in a container of `image`."""

    arch: Arch
    engine: str = "host"
    image: str | None = None


@dataclass(frozen=True)
class Request:
    entry: Entry
    recipe: Recipe  # The entry's, unless a git ref has given it another tree.
    place: Place
    target: Target
    pythons: tuple[str, ...]
    sources: str
    name: str | None = None
    bazel_flags: tuple[str, ...] = ()
    unit_tests: tuple[str, ...] = ()
    target_image: str | None = None  # For a cross build, in place of the recipe's.
    testable: bool = True  # False if neither this machine nor its QEMU can run the target's CPU.

    @property
    def product(self) -> Product:
        return product_of(self.recipe)

    @property
    def platform(self) -> str | None:
        """The tag that wheels must earn. The machine's own compiler promises none."""
        return self.target.platform if self.place.image or self.product.self_contained else None

    @property
    def distribution(self) -> str:
        return self.name or self.product.distribution.format(arch=self.target.arch.name)

    @property
    def version(self) -> str:
        """A tuned wheel names its CPU, so that it cannot be taken for the portable one."""
        version, cpu = self.recipe.source.version, self.target.cpu
        return f"{version}+{cpu.variant}" if cpu else version

    @property
    def crosses(self) -> bool:
        return self.place.arch != self.target.arch

    @property
    def target_place(self) -> Place:
        """Where the target's own programs run. In a cross build, that is an emulated container."""
        if not self.crosses or self.product.self_contained:
            return self.place
        image = self.target_image or self.recipe.image.replace("{arch}", self.target.arch.name)
        return Place(self.target.arch, self.place.engine, image)

    def can_run(self, python: str) -> bool:
        return self.testable and self.has_interpreter(python)

    def has_interpreter(self, python: str) -> bool:
        return python not in self.recipe.no_interpreter.get(self.target.arch.name, ())
