# Generates C for ONNX's protocol buffers, as the target deps::onnx. Sources include <onnx.pb-c.h>.

set(onnx_generated ${CMAKE_BINARY_DIR}/onnx)
file(MAKE_DIRECTORY ${onnx_generated})
# src/bake/onnx/scopes.c finds these newer fields among the unknown ones.
file(READ ${ONNX_PROTO} protocol)
string(REGEX REPLACE "\n *(optional string overload|repeated AttributeProto attribute_proto) = [0-9]+;" "" protocol "${protocol}")
file(CONFIGURE OUTPUT ${onnx_generated}/onnx.proto CONTENT "@protocol@" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ONNX_PROTO})
add_custom_command(OUTPUT ${onnx_generated}/onnx.pb-c.c ${onnx_generated}/onnx.pb-c.h
                   COMMAND ${PROTOC_C} --proto_path=${onnx_generated} --c_out=${onnx_generated} onnx.proto
                   DEPENDS ${onnx_generated}/onnx.proto WORKING_DIRECTORY ${onnx_generated} VERBATIM)

add_library(onnx_proto STATIC ${onnx_generated}/onnx.pb-c.c)
set_target_properties(onnx_proto PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(onnx_proto SYSTEM PUBLIC ${onnx_generated})
target_link_libraries(onnx_proto PUBLIC deps::protobuf_c)
add_library(deps::onnx ALIAS onnx_proto)
