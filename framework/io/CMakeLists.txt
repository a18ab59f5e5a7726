find_package(EXPAT REQUIRED)
find_package(FastFloat REQUIRED)
find_package(ZLIB REQUIRED)
find_library(LATDIM_CSV_LIBRARY csv REQUIRED)
find_library(LATDIM_EDF_LIBRARY edf REQUIRED)
pkg_check_modules(HDF5 REQUIRED IMPORTED_TARGET GLOBAL hdf5)
pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET GLOBAL libarchive)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)
pkg_check_modules(MATIO REQUIRED IMPORTED_TARGET GLOBAL matio)
pkg_check_modules(NETCDF REQUIRED IMPORTED_TARGET GLOBAL netcdf)

latdim_add_layer(io HAS_INNER_LOOPS ON core EXCLUDE /containers/)
# In a large batch GCC stops inlining, and these inner loops take up to half as long again.
set_source_files_properties(text/body.cpp text/cells.cpp text/dates.cpp text/records.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(latdim_layer_io
  PRIVATE Boost::headers EXPAT::EXPAT FastFloat::fast_float ICU::uc PkgConfig::LIBZIP
          ${LATDIM_CSV_LIBRARY} ${LATDIM_EDF_LIBRARY} ${CMAKE_DL_LIBS})

# The readers with heavy dependencies, which modules.cpp loads on first use.
add_custom_target(latdim_reader_modules)
add_dependencies(latdim_plugins latdim_reader_modules)
function(latdim_add_reader_module name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_library(latdim_${name} MODULE ${ARG_SOURCES})
  target_include_directories(latdim_${name} PRIVATE ${PROJECT_SOURCE_DIR}/framework)
  target_link_libraries(latdim_${name} PRIVATE latdim_kit ${ARG_LIBRARIES})
  latdim_use_precompiled_header(latdim_header_o2 latdim_${name})
  set_target_properties(latdim_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/latdim/readers
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  add_dependencies(latdim_reader_modules latdim_${name})
endfunction()

latdim_add_reader_module(containers
  SOURCES containers/hdf5.cpp containers/hdf5_file.cpp containers/mat5.cpp
          containers/mat5_validation.cpp containers/mat5_writer.cpp containers/mat73.cpp
          containers/matlab.cpp containers/module.cpp
          arrays/sparse.cpp ../core/files.cpp ../core/strings.cpp
  LIBRARIES ICU::uc PkgConfig::HDF5 PkgConfig::MATIO ZLIB::ZLIB)
# Debian has HDF5 1.10, and the wheels a later version.
target_compile_definitions(latdim_containers PRIVATE H5_USE_110_API)
latdim_add_reader_module(netcdf
  SOURCES containers/netcdf.cpp containers/netcdf_validation.cpp ../core/strings.cpp
  LIBRARIES ICU::uc PkgConfig::NETCDF)
latdim_add_reader_module(archives
  SOURCES containers/archives.cpp
  LIBRARIES PkgConfig::LIBARCHIVE ZLIB::ZLIB)
