// The parts of the extension module muster._core.
#pragma once

#include <nanobind/nanobind.h>

namespace muster::python {

void BindErrors(nanobind::module_& module);
void BindDist(nanobind::module_& module);

}  // namespace muster::python
