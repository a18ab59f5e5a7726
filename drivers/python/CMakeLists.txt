find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# nanobind uses the stable ABI from Python 3.12 on.
nanobind_add_module(latdim_python STABLE_ABI NB_SUPPRESS_WARNINGS cluster.cpp module.cpp plugins.cpp)
target_link_libraries(latdim_python PRIVATE latdim_program)
set(package ${PROJECT_BINARY_DIR}/python/latdim)
set_target_properties(latdim_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})

if(SKBUILD)
  # In a wheel, the package's directory is the prefix.
  install(TARGETS latdim_python LIBRARY DESTINATION .)
else()
  # The program falls back on this interpreter for plugins written in Python.
  set(python_executable ${Python_EXECUTABLE} PARENT_SCOPE)
  # PYTHONPATH=build/python then imports the package from the checkout.
  file(MAKE_DIRECTORY ${package})
  file(GLOB sources CONFIGURE_DEPENDS latdim/*.py)
  foreach(source IN LISTS sources CMAKE_RUNTIME_OUTPUT_DIRECTORY)
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
