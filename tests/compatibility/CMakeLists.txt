# release_0.1 holds files that that release wrote, and its ABI header. They are never regenerated.
set(release ${CMAKE_CURRENT_SOURCE_DIR}/release_0.1)
set(plugins ${PROJECT_BINARY_DIR}/tests/release_plugins)
latdim_add_plugin(release_toy FILE toy FOLDER ${plugins} SOURCES ../framework/plugins/toy_model.cpp)
target_include_directories(release_toy BEFORE PRIVATE ${release}/include)

latdim_add_tests(compatibility_tests SOURCES saved_files_test.cpp LIBRARIES latdim::latdim)
target_compile_definitions(compatibility_tests PRIVATE
  LATDIM_RELEASE_DIRECTORY="${release}" LATDIM_RELEASE_PLUGINS="${plugins}" LATDIM_TEST_PLUGINS="")
target_compile_options(compatibility_tests PRIVATE -O0)
add_dependencies(compatibility_tests release_toy)
