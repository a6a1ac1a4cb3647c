#include "client/python/bindings.h"

NB_MODULE(_core, module) {
  module.doc() = "Muster's C++ core. The public interface is the package around it.";
  module.attr("version") = MUSTER_VERSION;
  muster::python::BindErrors(module);
#ifdef MUSTER_HAS_DIST
  muster::python::BindDist(module);
#endif
}
