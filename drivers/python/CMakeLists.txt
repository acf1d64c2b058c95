# The package is laid out in the build's python/ folder too, where the tests import it.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/pinnfleet)
pybind11_add_module(pinnfleet_python NO_EXTRAS core.cpp)
target_link_libraries(pinnfleet_python PRIVATE pinnfleet_options pinnfleet::pinnfleet)
target_compile_options(pinnfleet_python PRIVATE -O0)
set_target_properties(pinnfleet_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

file(GLOB python_files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/pinnfleet pinnfleet/*.py pinnfleet/*.pyi)
foreach(name ${python_files})
  configure_file(pinnfleet/${name} ${package}/${name} COPYONLY)
endforeach()
