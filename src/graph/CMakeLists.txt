find_package(Eigen3 REQUIRED)
target_link_libraries(regraft_internal INTERFACE Eigen3::Eigen)
