#pragma once

#include <string>
#include <string_view>

namespace latdim::io {

/// Throws InputError unless every count and name in the header of a classic NetCDF file fits in
/// `bytes`. libnetcdf 4.9 trusts them, and crashes or allocates without limit on a corrupt one.
void check_classic_netcdf(std::string_view bytes, const std::string& source);

}  // namespace latdim::io
