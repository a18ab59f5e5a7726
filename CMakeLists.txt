cmake_minimum_required(VERSION 4.4)
project(latdim VERSION 0.2.0 LANGUAGES C CXX)

include(cmake/Toolchain.cmake)

option(LATDIM_TESTS "Build the tests" ON)
option(LATDIM_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)
option(LATDIM_ALL_INSTRUCTION_SETS "Build model plugins for every CPU, not only this one" OFF)
option(LATDIM_PYTHON "Build the Python package, which needs nanobind" OFF)
option(LATDIM_UNITY "Compile sources in batches: a faster cold build, slower rebuilds" ON)
set(LATDIM_SANITIZE "" CACHE STRING "Build with a sanitizer: address (with UBSan) or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Most compile time goes to instantiating the same JSON and Eigen templates in every file.
set(CMAKE_UNITY_BUILD ${LATDIM_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 11)

# latdim_add_batch(target name SOURCES...) adds sources that are compiled together.
function(latdim_add_batch target name)
  target_sources(${target} PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${name})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

add_compile_options(-Wall -Wextra $<$<BOOL:${LATDIM_WARNINGS_AS_ERRORS}>:-Werror>)
add_compile_definitions(LATDIM_VERSION="${PROJECT_VERSION}")

include(cmake/Dependencies.cmake)
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)

include(GNUInstallDirs)
include(cmake/Sanitizers.cmake)
include(cmake/Plugins.cmake)
include(cmake/Precompiled.cmake)

add_subdirectory(framework)
add_subdirectory(plugins)
add_subdirectory(criteria)
add_subdirectory(drivers)

include(cmake/Install.cmake)

if(LATDIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
