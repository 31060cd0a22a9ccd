# find_package(regraft) gives the library regraft::regraft, the command regraft::cli, and regraft_add_plugin.
if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "regraft needs CMake 3.20 or newer")
endif()

if(NOT TARGET regraft::regraft)
  get_filename_component(_regraft_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(regraft::regraft SHARED IMPORTED)
  set_target_properties(regraft::regraft PROPERTIES
    IMPORTED_LOCATION "${_regraft_prefix}/lib/libregraft.so"
    IMPORTED_SONAME libregraft.so
    INTERFACE_INCLUDE_DIRECTORIES "${_regraft_prefix}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_20)
  add_executable(regraft::cli IMPORTED)
  set_target_properties(regraft::cli PROPERTIES IMPORTED_LOCATION "${_regraft_prefix}/bin/regraft")
  unset(_regraft_prefix)
endif()

# regraft_add_plugin(NAME RULES FILE.rules... [NATIVE FILE.cpp...] [DEPENDS FILE...])
#
# Adds the target NAME, which compiles the rules into NAME.rgp, or with NATIVE into NAME.so, in the current binary
# folder, and sets NAME_PLUGIN to that path. DEPENDS lists what the files import or include.
function(regraft_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "RULES;NATIVE;DEPENDS")
  if(NOT arg_RULES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: regraft_add_plugin(NAME RULES FILE.rules... [NATIVE FILE.cpp...] [DEPENDS FILE...])")
  endif()
  set(plugin "${CMAKE_CURRENT_BINARY_DIR}/${name}.rgp")
  set(native)
  foreach(source IN LISTS arg_NATIVE)
    set(plugin "${CMAKE_CURRENT_BINARY_DIR}/${name}.so")
    list(APPEND native --native "${source}")
  endforeach()
  add_custom_command(
    OUTPUT "${plugin}"
    COMMAND "${CMAKE_COMMAND}" -E env "CXX=\"${CMAKE_CXX_COMPILER}\"" "CXXFLAGS=${CMAKE_CXX_FLAGS}"
            $<TARGET_FILE:regraft::cli> compile ${arg_RULES} ${native} -o "${plugin}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    DEPENDS regraft::cli ${arg_RULES} ${arg_NATIVE} ${arg_DEPENDS}
    COMMENT "Compiling the rules of ${name}"
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS "${plugin}")
  set(${name}_PLUGIN "${plugin}" PARENT_SCOPE)
endfunction()
