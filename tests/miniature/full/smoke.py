"""Computes with the miniature. It imports only on the Python whose headers it was built with."""

import numpy
import tensorflow

assert [tensorflow.power_3(x) for x in numpy.arange(3.0)] == [0, 10, 80]
