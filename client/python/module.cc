#include "client/python/bindings.h"

NB_MODULE(_core, module) {
  // A daemon thread may hold objects to the end, which is nothing for a user to hear of.
  nanobind::set_leak_warnings(false);
  module.doc() = "Muster's C++ core. The public interface is the package around it.";
  module.attr("__version__") = MUSTER_VERSION;
  muster::python::BindErrors(module);
  muster::python::BindDist(module);
  muster::python::BindTables(module);
  muster::python::BindModel(module);
  muster::python::BindTrain(module);
  muster::python::BindClient(module);
}
