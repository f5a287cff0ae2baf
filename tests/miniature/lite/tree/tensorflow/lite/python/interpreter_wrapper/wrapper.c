#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <Python.h>
#include <numpy/arrayobject.h>

#include "kernels.h"
#include "tensorflow/lite/python/interpreter_wrapper/weights.h"

#if PY_MINOR_VERSION == BROKEN_MINOR
#error "this Python is broken on purpose"
#endif

static PyObject* invoke(PyObject* self, PyObject* input) {
  PyObject* array = PyArray_FROM_OTF(input, NPY_FLOAT32, NPY_ARRAY_IN_ARRAY);
  if (!array) return NULL;
  float answer = dot(PyArray_DATA((PyArrayObject*)array), WEIGHTS, 3);
  Py_DECREF(array);
  return Py_BuildValue("fsi", answer, kernels_name(), PY_MINOR_VERSION);
}

static PyMethodDef methods[] = {{"invoke", invoke, METH_O}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "wrapper", NULL, -1, methods};

PyMODINIT_FUNC PyInit__pywrap_tensorflow_interpreter_wrapper(void) {
  import_array();
  return PyModule_Create(&module);
}
