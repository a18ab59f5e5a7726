# What the command line and Python share: the option schema, and the commands.
add_library(latdim_commands STATIC)
latdim_add_batch(latdim_commands options
  common/data_sets.cpp common/option_schema.cpp common/option_values.cpp)
latdim_add_batch(latdim_commands commands
  common/commands.cpp common/outputs.cpp common/plugin_commands.cpp common/validation_data.cpp)
target_include_directories(latdim_commands PUBLIC .)
target_link_libraries(latdim_commands PUBLIC latdim::latdim)

# The Python package also runs the command line, in its own process, for plugins written in Python.
add_library(latdim_program STATIC
  cli/command_line.cpp cli/program.cpp cli/shell_help.cpp cli/terminal.cpp)
target_link_libraries(latdim_program PUBLIC latdim_commands PRIVATE CLI11::CLI11)

add_executable(latdim_cli cli/main.cpp cli/python_delegation.cpp)
target_link_libraries(latdim_cli PRIVATE latdim_program)
set_target_properties(latdim_cli PROPERTIES OUTPUT_NAME latdim)
latdim_use_precompiled_header(latdim_header_o1 latdim_commands latdim_program latdim_cli)
add_custom_command(TARGET latdim_cli POST_BUILD
  COMMAND latdim_cli __manual > ${PROJECT_BINARY_DIR}/latdim.1)

set(python_executable "")
if(LATDIM_PYTHON)
  add_subdirectory(python)
endif()
target_compile_definitions(latdim_cli PRIVATE LATDIM_PYTHON_EXECUTABLE="${python_executable}")
