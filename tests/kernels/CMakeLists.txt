# The suite is compiled once, and linked with each list of devices.
add_library(pinnfleet_backend_suite OBJECT backend_suite.cpp fleet_test.cpp gradient_test.cpp operations_test.cpp
  regimes_test.cpp spectral_test.cpp marching_test.cpp window_algebra_test.cpp)
target_link_libraries(pinnfleet_backend_suite PUBLIC pinnfleet_kernels pinnfleet_oracle pinnfleet_engine GTest::gtest)
set_target_properties(pinnfleet_backend_suite PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(pinnfleet_backend_suite PRIVATE -O0)

pinnfleet_test(backend_tests SOURCES native_test.cpp
  LIBRARIES pinnfleet_backend_suite pinnfleet_cpu pinnfleet_cuda_loader)

include(emulated_backend.cmake OPTIONAL)
if(TARGET pinnfleet_emulated_backend)
  pinnfleet_test(emulated_tests SOURCES emulated_test.cpp
    LIBRARIES pinnfleet_backend_suite pinnfleet_emulated_backend pinnfleet_emulator)
endif()

pinnfleet_test(growth_tests SOURCES growth_test.cpp LIBRARIES pinnfleet_cpu pinnfleet_oracle)

# The benchmark checks itself against the reference, so it is built with the tests.
add_executable(bench_growth ${PROJECT_SOURCE_DIR}/bench/growth.cpp)
target_link_libraries(bench_growth PRIVATE pinnfleet_cpu pinnfleet_oracle)

if(PINNFLEET_CUDA)
  add_test(NAME Fused.LayerLoopsStayInRegisters COMMAND ${CMAKE_COMMAND} "-DOBJECTS=$<TARGET_OBJECTS:pinnfleet-cuda>"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/spill_test.cmake)
endif()
