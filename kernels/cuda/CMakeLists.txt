add_library(pinnfleet_cuda_loader STATIC loader.cpp)
target_link_libraries(pinnfleet_cuda_loader PUBLIC pinnfleet_options PRIVATE ${CMAKE_DL_LIBS})
