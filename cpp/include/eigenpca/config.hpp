// How this copy of the library was built and what it uses on this machine.
#pragma once

#include <string>

namespace eigenpca {

struct Config {
  std::string version;
  std::string isa;            ///< The instruction set in use: baseline, avx2 or avx512.
  std::string available_isa;  ///< The best one that this build and this CPU share.
  int threads = 1;            ///< What a call with the default `n_jobs` may use.
  bool openmp = false;
  std::string blas;    ///< What multiplies matrices.
  std::string lapack;  ///< What solves large full eigenproblems and SVDs.
  std::string eigen;   ///< The Eigen version that the library was compiled with.
};

Config config();

/// LAPACK routines with the Fortran calling convention and 32-bit integers. Null means absent.
struct Lapack {
  void (*dsyevd)(char* job, char* triangle, int* n, double* a, int* lda, double* values,
                 double* work, int* lwork, int* iwork, int* liwork, int* info) = nullptr;
  void (*dgesdd)(char* job, int* m, int* n, double* a, int* lda, double* values, double* u,
                 int* ldu, double* vt, int* ldvt, double* work, int* lwork, int* iwork,
                 int* info) = nullptr;
  /// With both of these, the library's quicker reduction takes the place of dsyevd's first step.
  void (*dstedc)(char* job, int* n, double* diagonal, double* below, double* z, int* ldz,
                 double* work, int* lwork, int* iwork, int* liwork, int* info) = nullptr;
  void (*dormtr)(char* side, char* triangle, char* transpose, int* m, int* n, double* a, int* lda,
                 double* factors, double* c, int* ldc, double* work, int* lwork,
                 int* info) = nullptr;
};

/// Names a source of LAPACK routines. `provide` is called, on the caller's thread, whenever a
/// problem is large enough to gain from them. Call this before any fit; `name` must stay valid.
void set_lapack(const char* name, Lapack (*provide)());

}  // namespace eigenpca
