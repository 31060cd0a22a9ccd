find_package(ONNX REQUIRED)

# What the two targets that use libonnx need. libregraft itself is not one of them.
add_library(regraft_libonnx INTERFACE)
target_link_libraries(regraft_libonnx INTERFACE regraft_internal ONNX::onnx protobuf::libprotobuf)
target_link_options(regraft_libonnx INTERFACE LINKER:--as-needed)
# Under ThreadSanitizer protobuf's headers add a member to each message, which the prebuilt libonnx does not have.
target_compile_options(regraft_libonnx INTERFACE -fno-sanitize=thread)

add_executable(regraft_schemas generate/schemas.cpp)
set_target_properties(regraft_schemas PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(regraft_schemas PRIVATE -O0)
target_link_libraries(regraft_schemas PRIVATE regraft_libonnx)

set(table ${REGRAFT_GENERATED}/onnx/schema_table.inc)
file(MAKE_DIRECTORY ${REGRAFT_GENERATED}/onnx)
add_custom_command(OUTPUT ${table} COMMAND regraft_schemas ${table} DEPENDS regraft_schemas)
add_custom_target(schema_table DEPENDS ${table})
add_dependencies(generated schema_table)
add_dependencies(regraft_compiler schema_table)

# libregraft opens this on first use, from its own folder. Install the two together.
add_library(regraft_onnx MODULE module/module.cpp module/print.cpp)
set_target_properties(regraft_onnx PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_compile_options(regraft_onnx PRIVATE -O1)
target_link_libraries(regraft_onnx PRIVATE regraft_libonnx)
add_dependencies(regraft regraft_onnx)
