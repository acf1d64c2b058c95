// The LAPACK routine that the reference and the benchmark call. Matrices lie by columns.
#pragma once

#include <cstddef>

// NOLINTNEXTLINE(readability-identifier-naming): Fortran's name, and its hidden lengths of the two strings
extern "C" void dgeev_(const char* left_job, const char* right_job, const int* n, double* a, const int* lda,
                       double* real, double* imaginary, double* left, const int* ldl, double* right, const int* ldr,
                       double* work, const int* work_size, int* info, std::size_t, std::size_t);
