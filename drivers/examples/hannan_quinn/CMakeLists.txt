cmake_minimum_required(VERSION 3.25)
project(hannan-quinn LANGUAGES C)

find_package(latdim REQUIRED)
find_package(cJSON REQUIRED)

latdim_add_plugin(hannan-quinn-plugin FILE hannan-quinn SOURCES hannan_quinn.c LIBRARIES cjson m)

enable_testing()
add_test(NAME conforms COMMAND latdim::cli plugins check $<TARGET_FILE:hannan-quinn-plugin>)
