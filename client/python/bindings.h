// The parts of the extension module muster._core.
#pragma once

#include <nanobind/nanobind.h>

namespace muster::python {

void BindErrors(nanobind::module_& module);
void BindDist(nanobind::module_& module);
void BindTables(nanobind::module_& module);
void BindModel(nanobind::module_& module);
void BindTrain(nanobind::module_& module);
void BindClient(nanobind::module_& module);

}  // namespace muster::python
