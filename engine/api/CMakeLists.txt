# The public interface. The command line links these objects directly, and other programs get them as libpinnfleet.so.
add_library(pinnfleet_api OBJECT
  c_abi.cpp fleet.cpp given_options.cpp job.cpp model.cpp network.cpp results.cpp solving_jobs.cpp table.cpp
  training_jobs.cpp)
target_include_directories(pinnfleet_api PUBLIC ../include)
target_link_libraries(pinnfleet_api PUBLIC pinnfleet_engine PRIVATE pinnfleet_regimes pinnfleet_cuda_loader fmt::fmt)
target_compile_options(pinnfleet_api PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(pinnfleet_api PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 VISIBILITY_INLINES_HIDDEN ON)

add_library(pinnfleet_library SHARED)
add_library(pinnfleet::pinnfleet ALIAS pinnfleet_library)
file(GLOB public_headers ../include/pinnfleet/*)
target_sources(pinnfleet_library PUBLIC FILE_SET HEADERS BASE_DIRS ../include FILES ${public_headers})
target_link_libraries(pinnfleet_library PRIVATE pinnfleet_api)
target_compile_features(pinnfleet_library INTERFACE cxx_std_20)
target_link_options(pinnfleet_library PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined)
set_target_properties(pinnfleet_library PROPERTIES
  OUTPUT_NAME pinnfleet EXPORT_NAME pinnfleet LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# A wheel cannot hold the links that versions need.
if(NOT SKBUILD)
  set_target_properties(pinnfleet_library PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
