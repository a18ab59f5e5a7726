#pragma once

// The data sets that the operands of `compare` stand for.

#include "request.hpp"

namespace latdim::drivers {

struct DataSetEntry {
  std::string name;
  Request request;
  std::optional<int> true_dim = {};
  std::optional<int> true_states = {};
  Json options = Json::object();  ///< Its own options, which `request` already includes.
  std::string location = {};      ///< In its manifest.
};

/// A file or a spike sorter's directory is one data set, another directory is one for each data
/// file in it, and a `.json` file is a manifest. Tables of picks are skipped.
std::vector<DataSetEntry> list_data_sets(const Request& request);

/// Parses an entry of a manifest, except for its `data`. Its options override those of `shared`.
DataSetEntry parse_manifest_entry(const Json& json, Request shared);

Source make_source(const DataSetEntry& entry);

}  // namespace latdim::drivers
