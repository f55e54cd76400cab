// Finding a GPU's driver among the libraries that the program has loaded. The library never loads one itself.
#pragma once

#include <memory>

#include "gpu/driver.hpp"

namespace chorus::gpu {

bool driver_is_loaded();

/// Null if there is none. Otherwise the program can no longer unload it. This waits for the loader's lock.
std::unique_ptr<Driver> bind_loaded_driver();

/// Each vendor's takes the handle of its library, and returns null if that lacks a function.
std::unique_ptr<Driver> bind_cuda(void* library);

}  // namespace chorus::gpu
