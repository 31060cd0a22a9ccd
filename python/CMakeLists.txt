# A wheel is built for the Python that asks for it, and a developer's build for the toolchain's.
if(NOT SKBUILD)
  set(Python_FIND_VIRTUALENV STANDARD)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED PATH_SUFFIXES lib/python3.12/site-packages/nanobind/cmake)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(regraft_python NB_DOMAIN regraft NB_SUPPRESS_WARNINGS ${sources})
set(package ${PROJECT_BINARY_DIR}/python/regraft)
set_target_properties(regraft_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
set_source_files_properties(bindings/module.cpp PROPERTIES COMPILE_DEFINITIONS REGRAFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(regraft_python PRIVATE regraft regraft_internal)
if(Python_INCLUDE_DIRS MATCHES "^/usr/include/")
  # Debian's pyconfig.h includes another from there, where the toolchain's compiler does not look.
  target_compile_options(nanobind-static PUBLIC -idirafter/usr/include)
endif()

# This makes build/python a folder for PYTHONPATH.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/regraft regraft/*.py regraft/*.pyi regraft/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/regraft/${module} ${package}/${module} SYMBOLIC)
endforeach()

# For cmake/bundle.cmake.in.
set(REGRAFT_EXTENSION $<TARGET_FILE:regraft_python> PARENT_SCOPE)
set(REGRAFT_PYTHON_VERSION ${Python_VERSION_MAJOR}.${Python_VERSION_MINOR} PARENT_SCOPE)
