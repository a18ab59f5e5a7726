find_package(GTest REQUIRED)

# latdim_add_tests(target SOURCES ... LIBRARIES ...)
function(latdim_add_tests target)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${target} ${ARG_SOURCES})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE ${ARG_LIBRARIES} GTest::gmock_main)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${target} COMMAND ${target} --gtest_brief=1)
endfunction()

add_subdirectory(compatibility)
add_subdirectory(framework)
add_subdirectory(plugins)

# The command line is tested from outside, against NumPy.
find_package(Python3 COMPONENTS Interpreter REQUIRED)
function(latdim_add_python_tests name)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m pytest -q -p no:cacheprovider ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "LATDIM=$<TARGET_FILE:latdim_cli>;PYTHONPATH=${PROJECT_BINARY_DIR}/python")
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT LATDIM_SANITIZE=${LATDIM_SANITIZE})
endfunction()

# The slow ones stand apart, to run beside the rest.
latdim_add_python_tests(conformance_tests framework/test_conformance.py)
latdim_add_python_tests(selection_tests framework --ignore=framework/test_conformance.py)
latdim_add_python_tests(model_tests plugins compatibility)
latdim_add_python_tests(command_line_tests drivers
  --ignore=drivers/python --ignore=drivers/test_installation.py)
latdim_add_python_tests(manual_tests docs/test_pages.py docs/test_generated_files.py)
# Programs built without a sanitizer cannot load a library built with one.
if(NOT LATDIM_SANITIZE)
  latdim_add_python_tests(installation_tests drivers/test_installation.py)
endif()
if(LATDIM_PYTHON)
  latdim_add_python_tests(package_tests drivers/python docs/test_python_page.py)
  latdim_add_python_tests(tutorial_tests docs/test_tutorials.py docs/test_converting_page.py)
endif()
