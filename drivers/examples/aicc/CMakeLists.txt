cmake_minimum_required(VERSION 3.25)
project(aicc LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(latdim REQUIRED)

latdim_add_plugin(aicc-plugin FILE aicc SOURCES criterion.cpp)

enable_testing()
add_test(NAME conforms COMMAND latdim::cli plugins check $<TARGET_FILE:aicc-plugin>)
