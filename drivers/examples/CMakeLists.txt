# All the examples at once. Each directory also builds alone, against an installed latdim.
cmake_minimum_required(VERSION 3.25)
project(latdim_examples LANGUAGES C CXX)

enable_testing()
foreach(example aicc factor_analysis hannan_quinn select_and_smooth)
  add_subdirectory(${example})
endforeach()
