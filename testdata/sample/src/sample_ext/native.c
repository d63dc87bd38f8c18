#include <Python.h>

static PyObject *dot(PyObject *self, PyObject *args) {
    double ax, ay, bx, by;
    if (!PyArg_ParseTuple(args, "(dd)(dd)", &ax, &ay, &bx, &by)) {
        return NULL;
    }
    return PyFloat_FromDouble(ax * bx + ay * by);
}

static PyMethodDef methods[] = {{"dot", dot, METH_VARARGS, "The dot product of two pairs."}, {NULL}};

static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_native", NULL, -1, methods};

PyMODINIT_FUNC PyInit__native(void) { return PyModule_Create(&module); }
