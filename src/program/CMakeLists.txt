# A native plugin is compiled against the copy of this header that the library carries, wherever it is installed.
set(header ${PROJECT_SOURCE_DIR}/include/regraft/native.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(READ ${header} text)
file(CONFIGURE OUTPUT ${REGRAFT_GENERATED}/program/native_header.inc CONTENT "R\"header(@text@)header\"\n" @ONLY)
