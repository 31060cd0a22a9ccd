# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_REGRAFT_IS_INSTALLED && cmake --build build
# build/rewrite build/prune.so model.onnxtxt pruned.onnx
cmake_minimum_required(VERSION 3.20)
project(rewrite LANGUAGES CXX)

find_package(regraft 0.1 REQUIRED)

regraft_add_plugin(prune RULES prune.rules NATIVE prune.cpp)

add_executable(rewrite rewrite.cpp)
target_link_libraries(rewrite PRIVATE regraft::regraft)
