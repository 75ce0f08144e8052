# One program holds every fuzz target. With SHOAL_FUZZ, libFuzzer drives it; otherwise it replays files.

add_executable(fuzzer confine.c ir.c npy.c onnx.c shaders.c targets.c vsm.c $<IF:$<BOOL:${SHOAL_FUZZ}>,libfuzzer.c,replay.c>)
set_target_properties(fuzzer PROPERTIES LINKER_LANGUAGE CXX)
target_include_directories(fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(fuzzer PRIVATE SHOAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzzer PRIVATE libshoal deps::jansson)
target_link_options(fuzzer PRIVATE LINKER:--wrap=open,--wrap=posix_spawnp,--wrap=graph_alloc
  $<$<BOOL:${SHOAL_FUZZ}>:-fsanitize=fuzzer>)

if(NOT SHOAL_FUZZ)
  add_library(fuzz_entry OBJECT libfuzzer.c) # never linked, but kept compiling and linted
  target_include_directories(fuzz_entry PRIVATE ${PROJECT_SOURCE_DIR}/include)
endif()
