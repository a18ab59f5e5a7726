# latdim_add_layer(name [HAS_INNER_LOOPS] [ON layer ...] [USES library ...] [EXCLUDE regex])
#
# Builds the sources under framework/NAME as the object library latdim_layer_NAME. Its include path holds
# only links to its own directory and to the layers that it is built ON, so an upward include does
# not compile.
function(latdim_add_layer name)
  cmake_parse_arguments(ARG "HAS_INNER_LOOPS" "EXCLUDE" "ON;USES" ${ARGN})
  set(level o1)
  if(ARG_HAS_INNER_LOOPS)
    set(level o2)
  endif()
  set(directory ${PROJECT_SOURCE_DIR}/framework/${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  if(ARG_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${name}${ARG_EXCLUDE})
  endif()
  add_library(latdim_layer_${name} OBJECT ${sources})
  set_target_properties(latdim_layer_${name} PROPERTIES UNITY_BUILD_BATCH_SIZE 16)

  set(include_directory ${PROJECT_BINARY_DIR}/framework/layers/${name})
  file(MAKE_DIRECTORY ${include_directory})
  file(CREATE_LINK ${directory} ${include_directory}/${name} SYMBOLIC)
  target_include_directories(latdim_layer_${name} PUBLIC ${include_directory})

  list(TRANSFORM ARG_ON PREPEND latdim_layer_)
  target_link_libraries(latdim_layer_${name} PUBLIC latdim_kit ${ARG_ON} PRIVATE ${ARG_USES})
  latdim_use_precompiled_header(latdim_header_${level} latdim_layer_${name})
  target_compile_definitions(latdim_layer_${name} PRIVATE BOOST_DLL_USE_STD_FS)
endfunction()
