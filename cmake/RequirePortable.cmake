if(NOT CPACK_LATDIM_PORTABLE)
  message(FATAL_ERROR "This build has models for this CPU only, and a package must run on any. "
    "Run ./dev package, or configure with -DLATDIM_ALL_INSTRUCTION_SETS=ON.")
endif()
