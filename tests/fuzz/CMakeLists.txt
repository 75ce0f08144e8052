# One program holds every fuzz target. With SHOAL_FUZZ, libFuzzer drives it; otherwise it replays files.

add_executable(fuzzer confine.c documents.c ir.c media.c network.c onnx.c options.c page.c shaders.c targets.c vsm.c)
set_target_properties(fuzzer PROPERTIES LINKER_LANGUAGE CXX)
target_include_directories(fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(fuzzer PRIVATE SHOAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# options.c has the command line's main.c inside it.
add_dependencies(fuzzer program_objects)
target_link_libraries(fuzzer PRIVATE "$<FILTER:$<TARGET_OBJECTS:program_objects>,EXCLUDE,/main\\.c>"
  libshoal deps::jansson deps::llvm deps::onnx)
target_link_options(fuzzer PRIVATE LINKER:--wrap=open,--wrap=process_start,--wrap=picture_allocate
  LINKER:--wrap=graph_alloc,--wrap=build_constant
  LINKER:--wrap=command_run,--wrap=guard_command,--wrap=parse_source,--wrap=parse_output
  $<$<BOOL:${SHOAL_FUZZ}>:-fsanitize=fuzzer>)

if(SHOAL_FUZZ)
  target_sources(fuzzer PRIVATE libfuzzer.c mutate.c mutate_onnx.c)
else()
  target_sources(fuzzer PRIVATE replay.c)
  add_library(fuzz_entry OBJECT libfuzzer.c mutate.c mutate_onnx.c) # never linked, but kept compiling and linted
  target_include_directories(fuzz_entry PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(fuzz_entry PRIVATE deps::onnx)
endif()
