#pragma once

#include <hdf5.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/arrays/container.hpp"

namespace latdim::io {

/// Owns an HDF5 identifier. An invalid one makes the calls that use it fail.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

inline bool is_hdf5_number(H5T_class_t type) {
  return type == H5T_INTEGER || type == H5T_FLOAT || type == H5T_ENUM;
}

/// The innermost message on the HDF5 error stack.
std::string get_hdf5_error();

/// Empty if the attribute is absent or corrupt.
Attribute read_hdf5_attribute(hid_t object, const std::string& name);

// These throw InputError, with `location` at the start of the message.

hid_t open_hdf5_file(const std::string& path, const std::string& location);
std::vector<std::size_t> get_hdf5_shape(hid_t dataset, const std::string& location);
/// The number of values in `dataset`, after checking that all of them are stored and readable.
std::size_t count_hdf5_values(hid_t dataset, const std::string& location);
void read_hdf5_dataset(hid_t dataset, hid_t type, void* values, const std::string& location);
std::vector<double> read_hdf5_numbers(hid_t dataset, const std::string& location);
/// `read` fills a buffer with `count` strings of the given `type`.
std::vector<std::string> read_hdf5_strings(hid_t type, std::size_t count,
                                           const std::function<void(void*)>& read,
                                           const std::string& location);

std::unique_ptr<Container> open_hdf5(const std::string& path, const std::string& source);

}  // namespace latdim::io
