# latdim_add_plugin(target FILE name [FOLDER dir] SOURCES ... [LIBRARIES ...])
#
# Builds name.so, which exports only its entry point. Otherwise it could silently run the host's
# copy of a template.
function(latdim_add_plugin target)
  cmake_parse_arguments(ARG "" "FILE;FOLDER" "SOURCES;LIBRARIES" ${ARGN})
  add_library(${target} MODULE ${ARG_SOURCES})
  if(NOT ARG_FILE)
    set(ARG_FILE ${target})
  endif()
  if(NOT ARG_FOLDER AND LATDIM_BUILT_IN_FOLDER)
    set(ARG_FOLDER ${LATDIM_BUILT_IN_FOLDER})
    add_dependencies(latdim_plugins ${target})
    install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/latdim/plugins)
  elseif(NOT ARG_FOLDER)
    set(ARG_FOLDER ${CMAKE_CURRENT_BINARY_DIR})
  endif()
  target_link_libraries(${target} PRIVATE
    $<IF:$<BOOL:${CMAKE_CXX_COMPILER_LOADED}>,latdim::kit,latdim::abi> ${ARG_LIBRARIES})
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map LINKER:--no-undefined)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${ARG_FILE} LIBRARY_OUTPUT_DIRECTORY ${ARG_FOLDER}
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()
