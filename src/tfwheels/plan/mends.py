"""Flags without which some release does not compile for some CPU, or computes wrong results.

Every recipe gets them, a user's own too, because each does nothing where its fault is absent.
tests/trials shows each fault. Defining a header's include guard leaves that header out.
"""

from tfwheels.recipe.model import Flags

MENDS = (
    Flags(
        "--copt=-flax-vector-conversions",
        why="Lite's depthwise kernels and XNNPACK mix the types of NEON's vectors",
        arches=("aarch64",),
    ),
    Flags(
        "--cxxopt=-DEIGEN_MATRIX_PRODUCT_ALTIVEC_H",
        why="Eigen's own matrix products for POWER do not compile in 2.4 and 2.14, and are wrong "
        "in 2.6 and 2.7. Its portable ones, which use VSX too, take their place",
        arches=("ppc64le",),
    ),
    Flags(
        "--cxxopt=-DCXX11_SRC_FIXEDPOINT_TYPECASTINGAVX512_H_",
        why="up to 2.10, that header's casts to 8 and 16 bits shuffle their values with AVX-512",
        arches=("x86_64",),
    ),
)
