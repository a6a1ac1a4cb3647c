#pragma once

#include <nanobind/nanobind.h>

namespace muster::python {

// The functions behind muster/dist/_collectives.py.
void BindCollectives(nanobind::module_& module);

}  // namespace muster::python
