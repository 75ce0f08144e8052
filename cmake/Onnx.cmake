# Generates C for ONNX's protocol buffers, as the target deps::onnx. Sources include <onnx.pb-c.h>.

set(onnx_generated ${CMAKE_BINARY_DIR}/onnx)
file(MAKE_DIRECTORY ${onnx_generated})
cmake_path(GET ONNX_PROTO PARENT_PATH onnx_folder)
add_custom_command(OUTPUT ${onnx_generated}/onnx.pb-c.c ${onnx_generated}/onnx.pb-c.h
                   COMMAND ${PROTOC_C} --proto_path=${onnx_folder} --c_out=${onnx_generated} ${ONNX_PROTO}
                   DEPENDS ${ONNX_PROTO} VERBATIM)

add_library(onnx_proto STATIC ${onnx_generated}/onnx.pb-c.c)
set_target_properties(onnx_proto PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(onnx_proto SYSTEM PUBLIC ${onnx_generated})
target_link_libraries(onnx_proto PUBLIC deps::protobuf_c)
add_library(deps::onnx ALIAS onnx_proto)
