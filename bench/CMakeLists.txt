# The program with counters in its kernels, for limit.py.

add_executable(shoal_counting count_operations.c)
set_target_properties(shoal_counting PROPERTIES LINKER_LANGUAGE CXX)
target_include_directories(shoal_counting PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(shoal_counting PRIVATE program_objects libshoal deps::llvm)
target_link_options(shoal_counting PRIVATE LINKER:--wrap=cpu_compile LINKER:--wrap=cpu_draw)
