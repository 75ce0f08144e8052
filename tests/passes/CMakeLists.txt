add_executable(run_passes run_passes.c)
set_target_properties(run_passes PROPERTIES LINKER_LANGUAGE CXX)
target_include_directories(run_passes PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(run_passes PRIVATE libshoal)
