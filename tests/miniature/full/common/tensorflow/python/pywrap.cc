#include <Python.h>

#include "tensorflow/core/registry.h"

#define TEXT_OF(x) #x
#define TEXT(x) TEXT_OF(x)
#define HEADERS TEXT(PY_MAJOR_VERSION) "." TEXT(PY_MINOR_VERSION)

static PyObject* Name(PyObject*, PyObject* index) {
  return Py_BuildValue("z", KernelName(PyLong_AsLong(index)));
}

static PyObject* Run(PyObject*, PyObject* arguments) {
  const char* name;
  double x;
  if (!PyArg_ParseTuple(arguments, "sd", &name, &x)) return nullptr;
  return PyFloat_FromDouble(FindKernel(name)(x));
}

static PyMethodDef methods[] = {{"name", Name, METH_O}, {"run", Run, METH_VARARGS}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_pywrap_tensorflow_internal", "", -1, methods};

// Refuses any Python but that of its headers, as pybind11's modules do.
PyMODINIT_FUNC PyInit__pywrap_tensorflow_internal() {
  if (strncmp(Py_GetVersion(), HEADERS ".", sizeof HEADERS) != 0) {
    return PyErr_Format(PyExc_ImportError, "compiled for Python " HEADERS ", but run on %s",
                        Py_GetVersion());
  }
  return PyModule_Create(&module);
}
