#include "client/python/errors.h"

#include <exception>
#include <string>

#include "client/python/bindings.h"
#include "client/python/text.h"

namespace muster::python {
namespace {

namespace nb = nanobind;

struct StatusError : std::exception {
  explicit StatusError(absl::Status status) : status(std::move(status)) {}
  absl::Status status;
};

nb::object ExceptionFor(const absl::Status& status, nb::handle muster_error) {
  const nb::str message = ToStr({status.message().data(), status.message().size()});
  switch (status.code()) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
      return nb::handle(PyExc_ValueError)(message);
    case absl::StatusCode::kDeadlineExceeded:
      return nb::handle(PyExc_TimeoutError)(message);
    case absl::StatusCode::kPermissionDenied:
    case absl::StatusCode::kUnauthenticated:
      return nb::handle(PyExc_PermissionError)(message);
    default:
      nb::object error = muster_error(message);
      error.attr("code") = absl::StatusCodeToString(status.code()).c_str();
      return error;
  }
}

void Translate(const std::exception_ptr& thrown, void* muster_error) {
  try {
    std::rethrow_exception(thrown);
  } catch (const StatusError& error) {
    const nb::object exception = ExceptionFor(error.status, static_cast<PyObject*>(muster_error));
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

}  // namespace

void RaiseIfError(const absl::Status& status) {
  if (!status.ok()) throw StatusError(status);
}

void BindErrors(nb::module_& module) {
  // This reference is the translator's, and is never given up.
  const nb::handle error = PyErr_NewExceptionWithDoc(
      "_core.Error", "A failure whose `code` is the name of a gRPC status code, such as ABORTED.",
      PyExc_RuntimeError, nullptr);
  error.attr("__module__") = module.attr("__name__");
  error.attr("code") = "UNKNOWN";
  module.attr("Error") = error;
  nb::register_exception_translator(Translate, error.ptr());
}

void RunSignalHandlers() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace muster::python
