#pragma once

// Special functions, compiled once.

namespace latdim::numerics {

double compute_log_gamma(double x);
double compute_log_factorial(double count);
double compute_digamma(double x);

/// Inverse distribution functions of the standard normal and Student-t distributions.
double compute_normal_quantile(double probability);
double compute_student_quantile(double probability, double dof);

}  // namespace latdim::numerics
