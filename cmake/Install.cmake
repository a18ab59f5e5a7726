# Everything is found relative to the library, so a prefix can be moved. The build directory has
# the same layout, and serves find_package(latdim) too.

include(CMakePackageConfigHelpers)

set(library_directory ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(package_directory ${library_directory}/cmake/latdim)
foreach(file AddPlugin.cmake latdimConfig.cmake plugin.map)
  configure_file(cmake/${file} ${package_directory}/${file} COPYONLY)
endforeach()
write_basic_package_version_file(${package_directory}/latdimConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
foreach(file aicc/CMakeLists.txt aicc/criterion.cpp factor_analysis/CMakeLists.txt
             factor_analysis/model.cpp factor_analysis/two_factors.json
             python_criterion/latdim_hannan_quinn.py python_criterion/pyproject.toml
             python_model/latdim_factor_analysis.py python_model/pyproject.toml)
  configure_file(drivers/examples/${file} ${library_directory}/latdim/starters/${file} COPYONLY)
endforeach()

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(latdim_cli PROPERTIES EXPORT_NAME cli INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS latdim latdim_abi latdim_cli latdim_kit EXPORT latdim)
install(TARGETS latdim_archives latdim_containers latdim_netcdf
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/latdim/readers)
install(DIRECTORY ${library_directory}/latdim/starters DESTINATION ${CMAKE_INSTALL_LIBDIR}/latdim)
install(DIRECTORY framework/include/latdim TYPE INCLUDE)

export(EXPORT latdim NAMESPACE latdim:: FILE ${package_directory}/latdimTargets.cmake)
install(EXPORT latdim NAMESPACE latdim:: FILE latdimTargets.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/latdim)
install(DIRECTORY ${package_directory} DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake
  PATTERN latdimTargets.cmake EXCLUDE)

install(FILES ${PROJECT_BINARY_DIR}/latdim.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES drivers/shell/latdim.bash RENAME latdim
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES drivers/shell/_latdim DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY drivers/examples DESTINATION ${CMAKE_INSTALL_DOCDIR}/drivers
  PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "latdim maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "choose the number of latent dimensions in data")
set(CPACK_PACKAGE_DESCRIPTION
  "Fits latent-variable models at every plausible size, scores them by several
criteria and says how sure the answer is. With the library, and the headers
for writing plugins.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "nlohmann-json3-dev (>= 3.11)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake, g++, libeigen3-dev, make")
set(CPACK_LATDIM_PORTABLE ${LATDIM_ALL_INSTRUCTION_SETS})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/RequirePortable.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(CPack)
endif()
