// All the math of training, in the order of its dependencies. It follows scalar.hpp and the backend's own overloads.
// clang-format off
#include "kernels/math/activation.hpp"
#include "kernels/math/adam.hpp"
#include "kernels/math/dispatch.hpp"
#include "kernels/math/growth.hpp"
#include "kernels/math/lane_functions.hpp"
#include "kernels/math/interpreter.hpp"
#include "kernels/math/sampling.hpp"
#include "kernels/math/loss_head.hpp"
#include "kernels/math/interpolation.hpp"
#include "kernels/math/mesh_check.hpp"
#include "kernels/math/spectral.hpp"
#include "kernels/math/step.hpp"
// clang-format on
