# Compiler flags for LATDIM_SANITIZE, and the TBB::tbb that suits them.

if(LATDIM_SANITIZE STREQUAL "address")
  set(sanitize -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(LATDIM_SANITIZE STREQUAL "thread")
  set(sanitize -fsanitize=thread)
  add_compile_definitions(NDEBUG)
elseif(LATDIM_SANITIZE)
  message(FATAL_ERROR "LATDIM_SANITIZE is '${LATDIM_SANITIZE}', and may be address or thread")
endif()

if(LATDIM_SANITIZE)
  # Line tables are all that a report needs, and they build far faster than full debug information.
  add_compile_options(${sanitize} -O1 -g1 -fno-omit-frame-pointer)
  add_link_options(${sanitize})
endif()

if(LATDIM_SANITIZE STREQUAL "thread")
  set(stand_in ${PROJECT_BINARY_DIR}/plain_threads)
  foreach(header info parallel_for task_arena task_group)
    file(CONFIGURE OUTPUT ${stand_in}/tbb/${header}.h
      CONTENT "#include \"${PROJECT_SOURCE_DIR}/tests/sanitizers/plain_threads.hpp\"\n")
  endforeach()
  add_library(TBB::tbb INTERFACE IMPORTED)
  target_include_directories(TBB::tbb INTERFACE ${stand_in})
else()
  find_package(TBB REQUIRED)
endif()
