#pragma once

#include <hdf5.h>

#include <fstream>
#include <string>
#include <vector>

#include "io/containers/hdf5.hpp"

namespace latdim::testing {

/// Writes a small HDF5 file, which is complete once the writer is destroyed.
class Hdf5Writer {
 public:
  using Handle = io::Handle;

  /// A MAT-file has its own header before the HDF5 data.
  explicit Hdf5Writer(const std::string& path, bool matlab = false)
      : file_(create_file(path, matlab)) {
    H5Pset_create_intermediate_group(links_, 1);
    if (matlab) std::fstream(path, std::ios::in | std::ios::out) << "MATLAB 7.3 MAT-file";
  }

  /// With no values, the data set is declared and never written.
  void write_numbers(const std::string& name, const std::vector<hsize_t>& shape,
                     const std::vector<double>& values, hid_t stored_as = H5T_IEEE_F64LE) {
    const Handle set(create_dataset(name, shape, stored_as));
    if (!values.empty())
      H5Dwrite(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT,
               static_cast<const void*>(values.data()));
  }

  void write_texts(const std::string& name, const std::vector<const char*>& values) {
    const Handle type(H5Tcopy(H5T_C_S1));
    H5Tset_size(type, H5T_VARIABLE);
    H5Dwrite(Handle(create_dataset(name, {values.size()}, type)), type, H5S_ALL, H5S_ALL,
             H5P_DEFAULT, static_cast<const void*>(values.data()));
  }

  /// Sets the class attribute as h5py does, with no terminating null.
  void set_matlab_class(const std::string& name, const std::string& value) {
    const Handle type(H5Tcopy(H5T_C_S1));
    H5Tset_size(type, value.size());
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    const Handle attribute(H5Acreate_by_name(file_, name.c_str(), "MATLAB_class", type,
                                             Handle(H5Screate(H5S_SCALAR)), H5P_DEFAULT,
                                             H5P_DEFAULT, H5P_DEFAULT));
    H5Awrite(attribute, type, value.data());
  }

 private:
  static hid_t create_file(const std::string& path, bool matlab) {
    const Handle creation(H5Pcreate(H5P_FILE_CREATE));
    H5Pset_userblock(creation, matlab ? 512 : 0);
    return H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, H5P_DEFAULT);
  }

  hid_t create_dataset(const std::string& name, const std::vector<hsize_t>& shape, hid_t type) {
    const Handle space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
    return H5Dcreate2(file_, name.c_str(), type, space, links_, H5P_DEFAULT, H5P_DEFAULT);
  }

  Handle file_;
  Handle links_{H5Pcreate(H5P_LINK_CREATE)};
};

}  // namespace latdim::testing
