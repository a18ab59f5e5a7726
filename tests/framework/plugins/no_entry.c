int a_library_that_is_no_plugin(void) { return 0; }
