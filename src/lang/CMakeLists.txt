find_program(ANTLR antlr4 REQUIRED)
find_path(ANTLR_INCLUDE_DIR antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
find_library(ANTLR_RUNTIME libantlr4-runtime.a REQUIRED)

set(grammars ${PROJECT_SOURCE_DIR}/grammar/RulesLexer.g4 ${PROJECT_SOURCE_DIR}/grammar/RulesParser.g4)
set(out ${REGRAFT_GENERATED}/grammar)
add_custom_command(
  OUTPUT ${out}/RulesLexer.cpp ${out}/RulesLexer.h ${out}/RulesParser.cpp ${out}/RulesParser.h
  COMMAND ${ANTLR} -Dlanguage=Cpp -Werror -no-listener -package regraft::grammar -Xexact-output-dir -o ${out}
          RulesLexer.g4 RulesParser.g4
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/grammar
  DEPENDS ${grammars}
  COMMENT "Generating the parser")
add_custom_target(grammar DEPENDS ${out}/RulesParser.h)
add_dependencies(generated grammar)

# The runtime is linked statically and not exported, so that it adds no symbol look-ups to start-up.
add_library(regraft_grammar OBJECT ${out}/RulesLexer.cpp ${out}/RulesParser.cpp)
add_dependencies(regraft_grammar grammar)
set_target_properties(regraft_grammar PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(regraft_grammar SYSTEM PUBLIC ${ANTLR_INCLUDE_DIR})
target_compile_options(regraft_grammar PRIVATE -w -O1)
target_compile_definitions(regraft_grammar PRIVATE ANTLR4CPP_STATIC)

add_dependencies(regraft_compiler grammar)
target_sources(regraft_compiler INTERFACE $<TARGET_OBJECTS:regraft_grammar>)
target_link_libraries(regraft_compiler INTERFACE ${ANTLR_RUNTIME})
target_link_options(regraft PRIVATE LINKER:--exclude-libs,libantlr4-runtime.a)
set_source_files_properties(
  tokens.cpp parse.cpp tree.cpp TARGET_DIRECTORY regraft_compiler
  PROPERTIES COMPILE_OPTIONS "-isystem${ANTLR_INCLUDE_DIR}")
