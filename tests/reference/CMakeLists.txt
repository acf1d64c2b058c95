find_package(LAPACK REQUIRED)

add_library(pinnfleet_oracle STATIC eigenvalues.cpp perceptron.cpp regimes.cpp systems.cpp training.cpp)
target_link_libraries(pinnfleet_oracle PUBLIC pinnfleet_options PRIVATE LAPACK::LAPACK)
