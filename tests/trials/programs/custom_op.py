"""Loads the custom op into the released wheel. The arguments are its site and the op's file."""

import site
import sys

site.getusersitepackages()  # Sets USER_SITE, which 1.x's import reads.
site.addsitedir(sys.argv[1])

import tensorflow as tf  # noqa: E402

tf.compat.v1.enable_eager_execution()
word = "longer than a string holds in itself"
found = tf.load_op_library(sys.argv[2]).times_length([1.0, -2.0, 0.5], word=word).numpy()
print("finished with", sum(found != [36, -72, 18]), "wrong")
