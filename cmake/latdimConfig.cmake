# find_package(latdim) gives:
#   latdim::latdim      the library
#   latdim::kit         the headers of a plugin in C++, and latdim::abi those of one in C
#   latdim::cli         the program
#   latdim_add_plugin   see AddPlugin.cmake
#   latdim_PLUGIN_DIR   where the program finds plugins unasked

# A wheel includes Eigen and nlohmann/json, so that a plugin needs only a compiler.
if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/../../../third_party)
  list(APPEND CMAKE_PREFIX_PATH ${CMAKE_CURRENT_LIST_DIR}/../../../third_party)
endif()

include(CMakeFindDependencyMacro)
find_dependency(nlohmann_json 3.11)

include(${CMAKE_CURRENT_LIST_DIR}/latdimTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/AddPlugin.cmake)
cmake_path(SET latdim_PLUGIN_DIR NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../latdim/plugins)
