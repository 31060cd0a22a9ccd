# Only the headers: the library is opened on first use, from the folders on libregraft's run path.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime/core/session onnxruntime REQUIRED)
target_include_directories(regraft SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})

find_package(miniz REQUIRED)
target_link_libraries(regraft PRIVATE miniz::miniz)
