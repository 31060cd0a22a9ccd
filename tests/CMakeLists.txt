find_package(doctest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(regraft_tests ${sources})
target_include_directories(regraft_tests PRIVATE unit)
target_compile_options(regraft_tests PRIVATE -O0) # The library does the work; this halves the build.
target_compile_definitions(regraft_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
set_source_files_properties(unit/main.cpp PROPERTIES COMPILE_DEFINITIONS REGRAFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(regraft_tests PRIVATE regraft regraft_internal doctest::doctest)

# Never linked here: this gives the linters, and anyone who asks for the target, the fuzzers' compile commands.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(regraft_fuzzers OBJECT EXCLUDE_FROM_ALL ${fuzzers})
target_link_libraries(regraft_fuzzers PRIVATE regraft_internal)

# Only so that the linter knows how to compile them. cli/test_install.py builds them as users do.
add_library(regraft_examples OBJECT EXCLUDE_FROM_ALL ../examples/cmake/prune.cpp ../examples/cmake/rewrite.cpp)
target_link_libraries(regraft_examples PRIVATE regraft)
