find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(regraft_cli ${sources})
set_target_properties(regraft_cli PROPERTIES OUTPUT_NAME regraft)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS REGRAFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(regraft_cli PRIVATE regraft regraft_internal CLI11::CLI11)
