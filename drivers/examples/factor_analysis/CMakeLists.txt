cmake_minimum_required(VERSION 3.25)
project(factor-analysis LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(latdim REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)

latdim_add_plugin(factor-analysis-plugin FILE factor-analysis SOURCES model.cpp LIBRARIES Eigen3::Eigen)

enable_testing()
add_test(NAME conforms COMMAND latdim::cli plugins check $<TARGET_FILE:factor-analysis-plugin>)
add_test(NAME simulates
  COMMAND latdim::cli simulate ${PROJECT_SOURCE_DIR}/two_factors.json --steps 500
          --out two_factors.csv --plugin-path .)
add_test(NAME finds_two_factors
  COMMAND latdim::cli select two_factors.csv --model factor-analysis --plugin-path .)
set_tests_properties(finds_two_factors PROPERTIES
  DEPENDS simulates PASS_REGULAR_EXPRESSION "Latent dimension: 2 ")
