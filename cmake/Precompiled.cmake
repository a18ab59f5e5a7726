# What shortens a cold build: precompiled headers, and common templates that are compiled once.

set(LATDIM_COMMON_HEADER ${PROJECT_SOURCE_DIR}/framework/precompiled/common.hpp)

add_library(latdim_templates STATIC framework/precompiled/instantiations.cpp)
target_link_libraries(latdim_templates PRIVATE latdim_kit)
# The linker then drops the members that a binary does not call.
target_compile_options(latdim_templates PRIVATE -ffunction-sections)

# latdim_add_precompiled_header(name [HEADERS header ...] [OPTIONS option ...] [LIBRARIES ...])
#
# Precompiles the common header and HEADERS. The targets that use it inherit OPTIONS and LIBRARIES.
function(latdim_add_precompiled_header name)
  cmake_parse_arguments(ARG "" "" "HEADERS;OPTIONS;LIBRARIES" ${ARGN})
  add_library(${name}_options INTERFACE)
  target_compile_options(${name}_options INTERFACE ${ARG_OPTIONS})
  target_link_libraries(${name}_options INTERFACE latdim_kit latdim_templates ${ARG_LIBRARIES})

  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(${name} OBJECT ${source})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(${name} PRIVATE ${name}_options)
  target_precompile_headers(${name} PRIVATE ${LATDIM_COMMON_HEADER} ${ARG_HEADERS})
endfunction()

# latdim_use_precompiled_header(name target ...)
function(latdim_use_precompiled_header name)
  foreach(target IN LISTS ARGN)
    if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
      target_precompile_headers(${target} REUSE_FROM ${name})
    endif()
    target_link_libraries(${target} PRIVATE ${name}_options)
    # The header is compiled as a library's code, so an executable's -fPIE would invalidate it.
    target_compile_options(${target} PRIVATE $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-fPIC>)
  endforeach()
endfunction()

latdim_add_precompiled_header(latdim_header_o2)
# For code without inner loops, which then compiles a third faster. At -O1, GCC takes the allocation
# of std::generator for a mismatched one.
latdim_add_precompiled_header(latdim_header_o1
  OPTIONS $<$<CONFIG:Release>:-O1> -Wno-mismatched-new-delete)
