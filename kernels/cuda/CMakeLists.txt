add_library(pinnfleet_cuda_loader STATIC loader.cpp)
target_link_libraries(pinnfleet_cuda_loader PUBLIC pinnfleet_options PRIVATE ${CMAKE_DL_LIBS})

# The tests' emulator compiles these too; schedule.cu, which calls Thrust and CUB, it replaces.
set(sources backend.cu fused_double_fma.cu fused_float_fma.cu fused_float_tf32x3.cu inference.cu layered.cu regimes.cu
  window_algebra.cu)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(PINNFLEET_CUDA_SOURCES ${sources} CACHE INTERNAL "")

if(PINNFLEET_CUDA)
  find_package(CUDAToolkit REQUIRED)
  add_library(pinnfleet-cuda MODULE ${sources} schedule.cu)
  target_link_libraries(pinnfleet-cuda PRIVATE pinnfleet_kernels CUDA::cublas CUDA::cusolver)
  set_target_properties(pinnfleet-cuda PROPERTIES CUDA_VISIBILITY_PRESET hidden)
  # Denormals are flushed as on the CPU. Division and square roots in float32 are good to 2 ulp.
  target_compile_options(pinnfleet-cuda PRIVATE --expt-relaxed-constexpr -ftz=true -prec-div=false -prec-sqrt=false)
  set_source_files_properties(fused_float_fma.cu fused_float_tf32x3.cu PROPERTIES COMPILE_OPTIONS -Xptxas=--verbose)
  set_property(TARGET pinnfleet-cuda PROPERTY CUDA_COMPILER_LAUNCHER
    sh ${CMAKE_CURRENT_SOURCE_DIR}/keep-ptxas-report ${CMAKE_CUDA_COMPILER_LAUNCHER})
  add_dependencies(pinnfleet_cuda_loader pinnfleet-cuda)
endif()
