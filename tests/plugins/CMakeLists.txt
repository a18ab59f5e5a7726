list(GET LATDIM_INSTRUCTION_SETS 0 tested_set)
latdim_add_tests(plugin_tests
  SOURCES collapsed_smoother_test.cpp composed_em_test.cpp
          gibbs_test.cpp numerics_test.cpp random_case.cpp switching_numerics_test.cpp
  LIBRARIES latdim_allocentric_${tested_set})
latdim_use_precompiled_header(latdim_header_${tested_set} plugin_tests)
