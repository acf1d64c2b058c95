find_package(Eigen3 REQUIRED NO_MODULE)

# What the backends share on the host.
add_library(pinnfleet_kernels STATIC network.cpp program.cpp regimes/design.cpp regimes/learner.cpp
  spectral_tables.cpp)
target_link_libraries(pinnfleet_kernels PUBLIC pinnfleet_options PRIVATE Eigen3::Eigen)

add_subdirectory(cpu)
add_subdirectory(cuda)
