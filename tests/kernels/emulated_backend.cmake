# The CUDA backend's own sources, compiled for the host emulator.
add_library(pinnfleet_emulated_backend STATIC ${PINNFLEET_CUDA_SOURCES} emulated_schedule.cpp)
set_source_files_properties(${PINNFLEET_CUDA_SOURCES} PROPERTIES LANGUAGE CXX)
target_include_directories(pinnfleet_emulated_backend BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/tests/emulator/include)
target_link_libraries(pinnfleet_emulated_backend PUBLIC pinnfleet_kernels pinnfleet_emulator)
target_compile_options(pinnfleet_emulated_backend PRIVATE -O1 -fno-strict-aliasing)
