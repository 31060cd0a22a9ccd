cmake_minimum_required(VERSION 3.25)
project(regraft VERSION 0.1.0 LANGUAGES CXX)

option(REGRAFT_DEVELOPER "Build the tests too, and treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition
                    $<$<BOOL:${REGRAFT_DEVELOPER}>:-Werror>)
# GCC 12 reports these inside the standard library's own inlined code.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-array-bounds;-Wno-uninitialized>")
if(CMAKE_LINKER_TYPE STREQUAL MOLD)
  # Otherwise mold returns while its child still has the output open, and a tool that the build runs next is "busy".
  add_link_options(LINKER:--no-fork)
endif()

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/graph/vf2_sub_graph_iso.hpp REQUIRED)

# Everything that the build writes for the compiler to read. The linters need it too.
set(REGRAFT_GENERATED ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${REGRAFT_GENERATED})
add_custom_target(generated)

# What the library, the command and the tests need to include the headers under src/.
add_library(regraft_internal INTERFACE)
target_include_directories(regraft_internal INTERFACE include src)
target_include_directories(regraft_internal SYSTEM INTERFACE ${BOOST_INCLUDE_DIR} ${REGRAFT_GENERATED})
target_link_libraries(regraft_internal INTERFACE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

# The layers that turn rule text into a plugin. They are part of the library, and of the tool that compiles the
# standard rules for it.
set(compiler_layers support graph onnx program lang)
add_library(regraft_compiler OBJECT)
target_link_libraries(regraft_compiler PRIVATE regraft_internal)

add_library(regraft SHARED)
target_include_directories(regraft PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(regraft PUBLIC cxx_std_20)
target_link_libraries(regraft PRIVATE regraft_compiler regraft_internal)
target_link_options(regraft PRIVATE LINKER:-Bsymbolic-functions LINKER:--as-needed)

# Each layer uses only those before it. A layer with needs of its own states them in its CMakeLists.txt.
foreach(layer support graph onnx runtime analysis program lang engine passes verify view api)
  file(GLOB sources CONFIGURE_DEPENDS src/${layer}/*.cpp)
  if(layer IN_LIST compiler_layers)
    target_sources(regraft_compiler PRIVATE ${sources})
  else()
    target_sources(regraft PRIVATE ${sources})
  endif()
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${layer}/CMakeLists.txt)
    add_subdirectory(src/${layer})
  endif()
endforeach()

add_subdirectory(src/cli)
if(REGRAFT_DEVELOPER OR SKBUILD)
  add_subdirectory(python)
endif()
include(cmake/install.cmake)
if(REGRAFT_DEVELOPER)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
