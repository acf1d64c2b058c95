find_package(fmt REQUIRED)

add_library(pinnfleet_systems STATIC input_error.cpp)
target_link_libraries(pinnfleet_systems PUBLIC pinnfleet_kernels PRIVATE fmt::fmt)
