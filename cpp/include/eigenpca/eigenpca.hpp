// Everything: link eigenpca::eigenpca. The caller may use Eigen 3.4 or 5, and any -march.
#pragma once

#include "eigenpca/config.hpp"
#include "eigenpca/geometry.hpp"
#include "eigenpca/pca.hpp"
