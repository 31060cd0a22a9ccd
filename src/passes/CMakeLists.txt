add_executable(regraft_embed embed/main.cpp)
set_target_properties(regraft_embed PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(regraft_embed PRIVATE regraft_compiler regraft_internal)

# Compiles patterns/FILE, and what it imports from its folder, into FUNCTION of embedded.hpp.
function(embed_rules file function)
  cmake_path(GET file PARENT_PATH folder)
  file(GLOB_RECURSE rules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/patterns/${folder}/*.rules)
  set(source ${REGRAFT_GENERATED}/${function}.cpp)
  add_custom_command(
    OUTPUT ${source}
    COMMAND regraft_embed patterns/${file} ${function} ${source}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS regraft_embed ${rules}
    COMMENT "Compiling patterns/${file}")
  add_library(regraft_${function} OBJECT ${source})
  target_link_libraries(regraft_${function} PRIVATE regraft_internal)
  target_sources(regraft PRIVATE $<TARGET_OBJECTS:regraft_${function}>)
endfunction()

embed_rules(standard.rules standard_plugin)
embed_rules(upgrade/upgrade.rules upgrade_plugin)
