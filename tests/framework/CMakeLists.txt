add_subdirectory(io)

set(test_plugins ${PROJECT_BINARY_DIR}/tests/plugins)
latdim_add_plugin(toy_model FILE toy FOLDER ${test_plugins} SOURCES plugins/toy_model.cpp)
latdim_add_plugin(wrong_abi FILE wrong_abi FOLDER ${test_plugins} SOURCES plugins/wrong_abi.c)
latdim_add_plugin(no_entry FILE no_entry FOLDER ${test_plugins} SOURCES plugins/no_entry.c)
latdim_add_plugin(broken_model FILE model FOLDER ${test_plugins}/broken
  SOURCES plugins/broken_model.cpp LIBRARIES Eigen3::Eigen)
latdim_add_plugin(broken_criterion FILE criterion FOLDER ${test_plugins}/broken
  SOURCES plugins/broken_criterion.c)
latdim_add_tests(framework_tests
  SOURCES compare_test.cpp control_group_test.cpp figures_test.cpp report_test.cpp
    strategy_test.cpp tasks_test.cpp
  LIBRARIES latdim::latdim)
target_compile_definitions(framework_tests PRIVATE LATDIM_TEST_PLUGINS="${test_plugins}")
target_include_directories(framework_tests PRIVATE ${PROJECT_SOURCE_DIR}/framework)
target_compile_options(framework_tests PRIVATE -O0)
add_dependencies(framework_tests toy_model wrong_abi no_entry)
