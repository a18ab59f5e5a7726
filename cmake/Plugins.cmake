# How the built-in plugins are built: for models, one file per instruction set.

include(CheckCXXSourceRuns)

check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"x86-64-v3\"); }" LATDIM_CPU_IS_V3)
if(LATDIM_ALL_INSTRUCTION_SETS AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(LATDIM_INSTRUCTION_SETS baseline x86-64-v3)
elseif(LATDIM_CPU_IS_V3)
  set(LATDIM_INSTRUCTION_SETS x86-64-v3)
else()
  set(LATDIM_INSTRUCTION_SETS baseline)
endif()

set(LATDIM_BUILT_IN_FOLDER ${PROJECT_BINARY_DIR}/lib/latdim/plugins)

add_library(latdim_abi INTERFACE)
target_include_directories(latdim_abi INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/framework/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

add_library(latdim_kit INTERFACE)
target_compile_features(latdim_kit INTERFACE cxx_std_20)
target_link_libraries(latdim_kit INTERFACE latdim_abi nlohmann_json::nlohmann_json)

foreach(name abi kit)
  add_library(latdim::${name} ALIAS latdim_${name})
  set_target_properties(latdim_${name} PROPERTIES EXPORT_NAME ${name})
endforeach()

# Every built-in plugin, for programs and tests to depend on.
add_custom_target(latdim_plugins ALL)

include(${CMAKE_CURRENT_LIST_DIR}/AddPlugin.cmake)
