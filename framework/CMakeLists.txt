include(${PROJECT_SOURCE_DIR}/cmake/Layers.cmake)

find_package(ICU REQUIRED COMPONENTS uc)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
find_path(LATDIM_MUSTACHE_DIR kainjow/mustache.hpp REQUIRED)

latdim_add_layer(core HAS_INNER_LOOPS USES ICU::uc PkgConfig::XXHASH TBB::tbb)
latdim_add_layer(model ON core)
latdim_add_layer(abi ON model USES Boost::headers ${CMAKE_DL_LIBS})
latdim_add_layer(optimize HAS_INNER_LOOPS ON model USES Eigen3::Eigen)
latdim_add_layer(execution ON optimize USES Boost::headers)
latdim_add_layer(selection ON execution USES Eigen3::Eigen)
add_subdirectory(io)
latdim_add_layer(tasks ON abi selection io USES TBB::tbb)
latdim_add_layer(report ON io)
target_include_directories(latdim_layer_report SYSTEM PRIVATE ${LATDIM_MUSTACHE_DIR})
latdim_add_layer(conformance ON tasks USES Eigen3::Eigen)

add_library(latdim SHARED)
add_library(latdim::latdim ALIAS latdim)
target_link_libraries(latdim PUBLIC latdim_kit)
foreach(layer core model abi optimize execution selection io tasks report conformance)
  target_link_libraries(latdim PRIVATE latdim_layer_${layer})
endforeach()
target_link_options(latdim PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic-functions)
# Until 1.0, each minor version may change the C++ interface. The plugin ABI has its own number.
# A wheel cannot hold the links that a version brings.
if(NOT SKBUILD)
  set_target_properties(latdim PROPERTIES
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
add_dependencies(latdim latdim_plugins)
