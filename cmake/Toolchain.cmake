# The compiler requirement, and how the C++ runtime is linked.

# Clang is accepted only for the fuzz targets, which need libFuzzer. It must use GCC 16's library.
if(NOT (CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 16)
   AND NOT (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_FLAGS MATCHES "fuzzer"))
  message(FATAL_ERROR "latdim requires GCC 16 or later, for C++23, but ${CMAKE_CXX_COMPILER} is "
    "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. Set CC and CXX to GCC 16 (conda-forge "
    "has it as gxx), delete ${PROJECT_BINARY_DIR}, and configure again.")
endif()

# Code from GCC 16 needs a newer libstdc++ than Debian 12 has. Each binary links the parts that it
# uses and exports none of them, so it also loads into a process that has the older library.
if(NOT LATDIM_SANITIZE)
  add_link_options(-static-libstdc++ LINKER:--exclude-libs,libstdc++.a LINKER:--gc-sections)
endif()

# std::format calls a bfloat16 conversion that Debian 12's libgcc_s lacks. Searching the static
# libgcc first resolves it there. The unwinder is not in that archive, so it stays shared.
string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " -lgcc")
