// Neither the driver nor the module is ever unloaded: CUDA's runtime registers handlers that run at exit.
#include <dlfcn.h>

#include <string>

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/inference.hpp"

namespace pinnfleet::cuda {
namespace {

void* open_driver() { return dlopen("libcuda.so.1", RTLD_LAZY); }

// The module is found through the run path of the program or library that this code is part of.
template <class Function>
Function* module_entry(const char* name) {
  if (open_driver() == nullptr) throw DeviceError("no NVIDIA driver is installed");
  void* const module = dlopen("libpinnfleet-cuda.so", RTLD_NOW);
  void* const entry = module == nullptr ? nullptr : dlsym(module, name);
  if (entry == nullptr) {
    throw DeviceError(std::string("cannot load the CUDA backend, which is built when nvcc is found: ") + dlerror());
  }
  return reinterpret_cast<Function*>(entry);
}

}  // namespace

std::unique_ptr<Backend> load_backend(int device, Math math) {
  auto* const make = module_entry<decltype(pinnfleet_make_cuda_backend)>("pinnfleet_make_cuda_backend");
  return std::unique_ptr<Backend>(make(device, math));
}

std::unique_ptr<Inference> load_inference(const TrainedNetwork& network, int device) {
  auto* const make = module_entry<decltype(pinnfleet_make_cuda_inference)>("pinnfleet_make_cuda_inference");
  return std::unique_ptr<Inference>(make(network, device));
}

int device_count() {
  void* const driver = open_driver();
  if (driver == nullptr) return 0;
  auto* const init = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  auto* const get_count = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDeviceGetCount"));
  int count = 0;
  return init != nullptr && get_count != nullptr && init(0) == 0 && get_count(&count) == 0 ? count : 0;
}

}  // namespace pinnfleet::cuda
