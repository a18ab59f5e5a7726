# Names every missing library at once, with the command that installs it. ./dev reads this list too.

# Each entry is a Debian package and one of its headers.
set(dependencies
  libarchive-dev:archive.h
  libboost-dev:boost/version.hpp
  libcli11-dev:CLI/CLI.hpp
  libcsv-dev:csv.h
  libedf-dev:edflib.h
  libeigen3-dev:signature_of_eigen3_matrix_library
  libexpat1-dev:expat.h
  libfast-float-dev:fast_float/fast_float.h
  libhdf5-dev:hdf5.h
  libicu-dev:unicode/ucnv.h
  libkainjow-mustache-dev:kainjow/mustache.hpp
  libmatio-dev:matio.h
  libnetcdf-dev:netcdf.h
  libtbb-dev:tbb/task_arena.h
  libxxhash-dev:xxhash.h
  libzip-dev:zip.h
  nlohmann-json3-dev:nlohmann/json.hpp
  zlib1g-dev:zlib.h
)

set(missing_packages "")
foreach(dependency IN LISTS dependencies)
  string(REPLACE ":" ";" parts ${dependency})
  list(POP_FRONT parts package header)
  unset(directory)
  find_path(directory ${header} PATH_SUFFIXES eigen3 hdf5/serial NO_CACHE)
  if(NOT directory)
    string(APPEND missing_packages " ${package}")
  endif()
endforeach()
find_package(PkgConfig QUIET)
if(NOT PkgConfig_FOUND)
  string(APPEND missing_packages " pkg-config")
endif()
if(missing_packages)
  message(FATAL_ERROR "latdim needs libraries that are not installed. On Debian 12, run\n"
    "  sudo apt install${missing_packages}\n"
    "A prebuilt wheel needs none of them: see docs/installing.md.")
endif()
