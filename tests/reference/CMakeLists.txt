find_package(LAPACK REQUIRED)

add_library(pinnfleet_oracle STATIC eigenvalues.cpp perceptron.cpp regimes.cpp systems.cpp training.cpp)
set_target_properties(pinnfleet_oracle PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(pinnfleet_oracle PUBLIC pinnfleet_options PRIVATE LAPACK::LAPACK)
