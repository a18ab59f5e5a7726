find_package(ZLIB REQUIRED)
latdim_add_tests(io_tests
  SOURCES checks_test.cpp dirty_files_test.cpp
          columns_test.cpp containers_test.cpp dates_test.cpp lab_test.cpp numpy_test.cpp
          prepare_test.cpp property_test.cpp real_data_test.cpp serialization_test.cpp
          text_test.cpp write_test.cpp
          format_cases_test.cpp format_writers_test.cpp
  LIBRARIES latdim_layer_core latdim_layer_io PkgConfig::HDF5 PkgConfig::LIBZIP PkgConfig::MATIO
            ZLIB::ZLIB)
target_include_directories(io_tests PRIVATE ${PROJECT_SOURCE_DIR}/framework)
target_compile_definitions(io_tests PRIVATE LATDIM_CASES_DIRECTORY="${PROJECT_SOURCE_DIR}/tests/cases")
# Optimising the matchers takes far longer than running them.
target_compile_options(io_tests PRIVATE -O0)
add_dependencies(io_tests latdim_reader_modules)

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(fuzz_readers EXCLUDE_FROM_ALL fuzz_readers.cpp)
  target_link_libraries(fuzz_readers PRIVATE latdim_layer_core latdim_layer_io)
  target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzz_readers PROPERTIES ENABLE_EXPORTS ON)
  add_dependencies(fuzz_readers latdim_reader_modules)
endif()
