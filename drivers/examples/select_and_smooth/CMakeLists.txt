cmake_minimum_required(VERSION 3.25)
project(select_and_smooth LANGUAGES CXX)

find_package(latdim REQUIRED)

add_executable(select_and_smooth main.cpp)
target_link_libraries(select_and_smooth PRIVATE latdim::latdim)
