# The examples, against an installed pinnfleet: cmake -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(embedding LANGUAGES C CXX)

find_package(pinnfleet REQUIRED)
add_executable(fleet fleet.cpp)
target_link_libraries(fleet PRIVATE pinnfleet::pinnfleet)

add_executable(job job.cpp)
target_link_libraries(job PRIVATE pinnfleet::pinnfleet)

add_executable(fleet_in_c fleet.c)
target_link_libraries(fleet_in_c PRIVATE pinnfleet::pinnfleet)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_executable(ranks ranks.cpp)
  target_link_libraries(ranks PRIVATE pinnfleet::pinnfleet MPI::MPI_CXX)
endif()

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  add_executable(stream stream.cpp)
  target_link_libraries(stream PRIVATE pinnfleet::pinnfleet CUDA::cudart_static)
endif()
