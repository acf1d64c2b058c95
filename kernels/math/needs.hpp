// What the headers of this folder need at file scope.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/context.hpp"
#include "kernels/growth_slots.hpp"
#include "kernels/mesh.hpp"
#include "kernels/portable.hpp"
#include "kernels/random.hpp"
#include "kernels/task.hpp"
