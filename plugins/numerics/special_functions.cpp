#include "numerics/special_functions.hpp"

#include <array>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/gamma.hpp>

namespace latdim::numerics {

// The C library's lgamma writes the global signgam, so it is not thread-safe.
double compute_log_gamma(double x) { return boost::math::lgamma(x); }

double compute_log_factorial(double count) {
  static const auto lookup_table = [] {
    std::array<double, 256> values{};
    for (std::size_t n = 2; n < values.size(); ++n)
      values[n] = compute_log_gamma(static_cast<double>(n) + 1);
    return values;
  }();
  return count < static_cast<double>(lookup_table.size())
             ? lookup_table[static_cast<std::size_t>(count)]
             : compute_log_gamma(count + 1);
}

using DoublePolicy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

double compute_digamma(double x) { return boost::math::digamma(x, DoublePolicy()); }

double compute_normal_quantile(double probability) {
  return quantile(boost::math::normal_distribution<double, DoublePolicy>(), probability);
}

double compute_student_quantile(double probability, double dof) {
  return quantile(boost::math::students_t_distribution<double, DoublePolicy>(dof), probability);
}

}  // namespace latdim::numerics
