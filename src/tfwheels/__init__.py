"""TensorFlow wheels for the machines that upstream does not serve."""
