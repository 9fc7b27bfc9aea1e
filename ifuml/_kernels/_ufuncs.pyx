# distutils: language = c++
"""The line shapes of the core, as numpy ufuncs."""

cimport numpy as cnp
from libc.stddef cimport ptrdiff_t
from libc.string cimport memcmp, memcpy
from libcpp.string cimport string

cdef extern from "<cfenv>" nogil:
    int FE_ALL_EXCEPT
    int feclearexcept(int)

cdef extern from "ifuml.hpp" namespace "ifuml" nogil:
    cdef struct PeakParameters:
        double amplitude, mean, stddev, sinc_width

    cdef cppclass Kernels:
        void peak_shape(const PeakParameters&, const double*, ptrdiff_t, double*, double**) const

    const Kernels& kernels()
    void switch_core "ifuml::use_instruction_set"(const string&) except +

cnp.import_array()
cnp.import_ufunc()

cdef enum:
    CHUNK = 512
    AMPLITUDE = 0
    MEAN = 1
    STDDEV = 2
    SINC_WIDTH = 3

# Which of the sincgauss's parameters a ufunc takes. The others are zero.
cdef struct Signature:
    int count
    int parameter[4]
    bint derivatives


cdef inline double* element(char** arrays, cnp.npy_intp* steps, int array,
                            cnp.npy_intp index) noexcept nogil:
    return <double*>(arrays[array] + index * steps[array])


cdef cnp.npy_intp run_length(char** arrays, cnp.npy_intp* steps, int count,
                             cnp.npy_intp start, cnp.npy_intp most) noexcept nogil:
    """Count the elements from `start` on that share their parameters."""
    cdef cnp.npy_intp length
    cdef int array
    for array in range(1, count + 1):
        if steps[array]:
            length = 1
            while length < most and not memcmp(element(arrays, steps, array, start + length),
                                               element(arrays, steps, array, start), 8):
                length += 1
            most = length
    return most


cdef void loop(char** arrays, cnp.npy_intp* size, cnp.npy_intp* steps,
               void* data) noexcept nogil:
    cdef Signature* signature = <Signature*>data
    cdef int count = signature.count, first_output = count + 1, array
    cdef double given[4]
    cdef double x[CHUNK]
    cdef double value[CHUNK]
    cdef double derivative[4][CHUNK]
    cdef double* derivatives[4]
    cdef PeakParameters line
    cdef cnp.npy_intp start = 0, length, index
    cdef bint direct = steps[0] == 8 and steps[first_output] == 8 and not signature.derivatives

    for array in range(4):
        given[array] = 0
        derivatives[array] = derivative[array]
    while start < size[0]:
        length = size[0] - start
        length = run_length(arrays, steps, count, start, length if direct else min(length, CHUNK))
        for array in range(count):
            given[signature.parameter[array]] = element(arrays, steps, array + 1, start)[0]
        memcpy(&line, given, sizeof(line))
        if direct:
            kernels().peak_shape(line, element(arrays, steps, 0, start), length,
                                 element(arrays, steps, first_output, start), NULL)
        else:
            for index in range(length):
                x[index] = element(arrays, steps, 0, start + index)[0]
            kernels().peak_shape(line, x, length, value,
                                 &derivatives[0] if signature.derivatives else NULL)
            for array in range(count if signature.derivatives else 1):
                for index in range(length):
                    element(arrays, steps, first_output + array, start + index)[0] = (
                        derivative[signature.parameter[array]][index] if signature.derivatives
                        else value[index]
                    )
        start += length
    # Vector lanes whose results are discarded raise flags, which numpy would report.
    feclearexcept(FE_ALL_EXCEPT)


# numpy keeps pointers to all of these.
cdef cnp.PyUFuncGenericFunction loops[1]
cdef char types[9]
cdef Signature signatures[6]
cdef void* signature_pointers[6]
cdef int defined = 0

loops[0] = <cnp.PyUFuncGenericFunction>loop
types[:] = [cnp.NPY_DOUBLE] * 9


cdef define(const char* name, tuple parameters, bint derivatives, const char* doc):
    global defined
    cdef Signature* signature = &signatures[defined]
    signature.count = len(parameters)
    signature.derivatives = derivatives
    for index, parameter in enumerate(parameters):
        signature.parameter[index] = parameter
    signature_pointers[defined] = signature
    defined += 1
    return cnp.PyUFunc_FromFuncAndData(
        loops, &signature_pointers[defined - 1], types, 1, signature.count + 1,
        signature.count if derivatives else 1, cnp.PyUFunc_None, <char*>name, <char*>doc, 0,
    )


sincgauss = define(
    "sincgauss", (AMPLITUDE, MEAN, STDDEV, SINC_WIDTH), False,
    "A sinc broadened by a Gaussian, of (x, amplitude, mean, stddev, sinc_width).",
)
sincgauss_derivatives = define(
    "sincgauss_derivatives", (AMPLITUDE, MEAN, STDDEV, SINC_WIDTH), True,
    "The derivatives of `sincgauss` by amplitude, mean, stddev and sinc_width.",
)
sinc = define(
    "sinc", (AMPLITUDE, MEAN, SINC_WIDTH), False,
    "A sinc, of (x, amplitude, mean, sinc_width).",
)
sinc_derivatives = define(
    "sinc_derivatives", (AMPLITUDE, MEAN, SINC_WIDTH), True,
    "The derivatives of `sinc` by amplitude, mean and sinc_width.",
)
gaussian = define(
    "gaussian", (AMPLITUDE, MEAN, STDDEV), False,
    "A Gaussian, of (x, amplitude, mean, stddev).",
)
gaussian_derivatives = define(
    "gaussian_derivatives", (AMPLITUDE, MEAN, STDDEV), True,
    "The derivatives of `gaussian` by amplitude, mean and stddev.",
)


def use_instruction_set(str name):
    """Switch this module's copy of the core to an instruction set."""
    switch_core(name.encode())
