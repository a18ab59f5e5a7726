#include "io/containers/hdf5.hpp"
#include "io/containers/matlab.hpp"
#include "io/modules.hpp"

extern "C" [[gnu::visibility("default")]] const latdim::io::ContainersModule latdim_module = {
    latdim::io::open_matlab, latdim::io::open_hdf5, latdim::io::encode_mat5};
