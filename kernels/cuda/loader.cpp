#include <dlfcn.h>

#include <string>

#include "kernels/cuda/backend.hpp"

namespace pinnfleet::cuda {

// Neither library is ever unloaded: CUDA's runtime registers handlers that run at exit.
std::unique_ptr<Backend> load_backend(int device, Math math) {
  if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) throw DeviceError("no NVIDIA driver is installed");
  void* const module = dlopen("libpinnfleet-cuda.so", RTLD_NOW);
  void* const entry = module == nullptr ? nullptr : dlsym(module, "pinnfleet_make_cuda_backend");
  if (entry == nullptr) {
    throw DeviceError(std::string("cannot load the CUDA backend, which is built when nvcc is found: ") + dlerror());
  }
  return std::unique_ptr<Backend>(reinterpret_cast<decltype(&pinnfleet_make_cuda_backend)>(entry)(device, math));
}

}  // namespace pinnfleet::cuda
