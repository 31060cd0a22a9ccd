# `cmake --install`, which also fills the wheel. The result can be moved, and needs neither checkout nor toolchain.
include(CMakePackageConfigHelpers)

find_program(PATCHELF patchelf)
find_path(REGRAFT_LICENCES libonnx/LICENSE PATH_SUFFIXES licenses)
find_path(REGRAFT_PORTABLE_RUNTIME ThirdPartyNotices.txt PATH_SUFFIXES lib/python3.12/site-packages/onnxruntime)

configure_file(cmake/bundle.cmake.in bundle.cmake.in @ONLY)
file(GENERATE OUTPUT bundle.cmake INPUT ${PROJECT_BINARY_DIR}/bundle.cmake.in)
install(SCRIPT ${PROJECT_BINARY_DIR}/bundle.cmake)

install(DIRECTORY include/regraft DESTINATION include)
install(DIRECTORY patterns DESTINATION share/regraft OPTIONAL)
write_basic_package_version_file(regraft-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/regraft-config.cmake ${PROJECT_BINARY_DIR}/regraft-config-version.cmake
        DESTINATION lib/cmake/regraft)

# What is bundled, or compiled in.
foreach(package antlr-cpp-runtime cli11 eigen fmt libabseil libboost-headers libonnx libprotobuf libzlib miniz nanobind
                nlohmann_json pcre2 xxhash)
  install(DIRECTORY ${REGRAFT_LICENCES}/${package} DESTINATION share/regraft/licenses)
endforeach()
install(FILES ${REGRAFT_PORTABLE_RUNTIME}/LICENSE ${REGRAFT_PORTABLE_RUNTIME}/ThirdPartyNotices.txt
        DESTINATION share/regraft/licenses/onnxruntime)
