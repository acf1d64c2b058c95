# Builds pinnfleet as a part of this project: cmake -B build -DPINNFLEET_URL=URL
cmake_minimum_required(VERSION 3.25)
project(fetching LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(pinnfleet GIT_REPOSITORY ${PINNFLEET_URL} GIT_TAG main)
FetchContent_MakeAvailable(pinnfleet)

add_executable(fleet ../fleet.cpp)
target_link_libraries(fleet PRIVATE pinnfleet::pinnfleet)
