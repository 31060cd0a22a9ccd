find_package(doctest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(regraft_tests ${sources})
target_include_directories(regraft_tests PRIVATE unit)
target_compile_options(regraft_tests PRIVATE -O0) # The library does the work; this halves the build.
target_compile_definitions(regraft_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
set_source_files_properties(unit/main.cpp PROPERTIES COMPILE_DEFINITIONS REGRAFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(regraft_tests PRIVATE regraft regraft_internal doctest::doctest)

# Only `./dev fuzz` can link these, with Clang. Elsewhere they give the linter its compile commands.
foreach(fuzzer rules_fuzzer plugin_fuzzer model_fuzzer)
  add_executable(${fuzzer} EXCLUDE_FROM_ALL fuzz/${fuzzer}.cpp)
  target_link_libraries(${fuzzer} PRIVATE regraft regraft_internal)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()

# Only so that the linter knows how to compile them. cli/test_install.py builds them as users do.
add_library(regraft_examples OBJECT EXCLUDE_FROM_ALL ../examples/cmake/prune.cpp ../examples/cmake/rewrite.cpp)
target_link_libraries(regraft_examples PRIVATE regraft)
