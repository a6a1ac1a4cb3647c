// Python's arrays as the loader's columns and tables.
#include <limits>

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "client/python/bindings.h"
#include "client/python/errors.h"
#include "client/python/without_gil.h"
#include "worker/data/memory/arrow_columns.h"
#include "worker/data/memory/memory_table.h"

namespace muster::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

template <typename... Traits>
using Array = nb::ndarray<nb::ro, nb::numpy, nb::device::cpu, Traits...>;
template <typename T>
using Packed = Array<T, nb::ndim<1>, nb::c_contig>;

using Matrix = Array<nb::ndim<2>>;

template <typename T, typename... Others>
std::vector<SharedColumn> ColumnsOfMatrix(const Matrix& matrix) {
  if (matrix.dtype() != nb::dtype<T>()) {
    if constexpr (sizeof...(Others) > 0) return ColumnsOfMatrix<Others...>(matrix);
    throw nb::type_error("the array's type is not supported");
  }
  const auto owner = std::make_shared<Matrix>(matrix);
  std::vector<SharedColumn> columns(matrix.shape(1));
  for (int64_t i = 0; i < std::ssize(columns); ++i) {
    const T* const first = static_cast<const T*>(matrix.data()) + i * matrix.stride(1);
    columns[i] = std::make_shared<NumberColumn<T>>(first, matrix.shape(0), matrix.stride(0), owner);
  }
  return columns;
}

SharedColumn TimeColumn(const Array<int64_t, nb::ndim<1>>& ticks, int64_t per_second) {
  constexpr int64_t kNotATime = std::numeric_limits<int64_t>::min();
  return MakeColumn({.size = static_cast<int64_t>(ticks.size()), .holds_times = true},
                    [=](int64_t i, TypedCells& cells) {
                      return ticks(i) == kNotATime ? cells.Null()
                                                   : cells.Ticks(ticks(i), per_second);
                    });
}

template <typename T>
T* Unwrap(nb::handle capsule, const char* name) {
  void* const pointer = PyCapsule_GetPointer(capsule.ptr(), name);
  if (pointer == nullptr) throw nb::python_error();
  return static_cast<T*>(pointer);
}

using NamedColumns = std::pair<std::vector<std::string>, std::vector<SharedColumn>>;

NamedColumns FromArrowStream(nb::handle capsule) {
  auto* const stream = Unwrap<ArrowArrayStream>(capsule, "arrow_array_stream");
  const WithoutGil released;  // The stream may be a query that is yet to run.
  ArrowColumns imported = ValueOrRaise(ImportArrow(stream));
  return {std::move(imported.names), std::move(imported.columns)};
}

NamedColumns FromArrowArray(nb::handle schema, nb::handle array) {
  ArrowColumns imported = ValueOrRaise(ImportArrow(Unwrap<ArrowSchema>(schema, "arrow_schema"),
                                                   Unwrap<ArrowArray>(array, "arrow_array")));
  return {std::move(imported.names), std::move(imported.columns)};
}

void SetSparse(MemoryTable& table, int64_t width, const Packed<int64_t>& starts,
               const Packed<int32_t>& indices, SharedColumn values) {
  table.sparse = {width,
                  {starts.data(), starts.size()},
                  {indices.data(), indices.size()},
                  std::move(values),
                  std::make_shared<std::pair<Packed<int64_t>, Packed<int32_t>>>(starts, indices)};
}

}  // namespace

void BindTables(nb::module_& module) {
  nb::class_<MemoryColumn>(module, "Column", "A view of a column, which keeps its memory alive.")
      .def("__len__", &MemoryColumn::size)
      .def_static("of_matrix",
                  &ColumnsOfMatrix<double, float, bool, int8_t, uint8_t, int16_t, uint16_t, int32_t,
                                   uint32_t, int64_t, uint64_t>,
                  "matrix"_a)
      .def_static("of_times", &TimeColumn, "ticks"_a, "per_second"_a)
      .def_static("of_texts", &TextColumn, "texts"_a)
      .def_static("of_codes", &CodedColumn, "codes"_a, "dictionary"_a, "is_categorical"_a)
      .def_static("of_arrow_stream", &FromArrowStream, "stream"_a)
      .def_static("of_arrow_array", &FromArrowArray, "schema"_a, "array"_a)
      .def_static("unsupported", &UnsupportedColumn, "size"_a, "type"_a);

  nb::class_<MemoryTable>(module, "Table", "Rows in memory, as the loader takes them.")
      .def(nb::init<>())
      .def_rw("name", &MemoryTable::name)
      .def_rw("num_rows", &MemoryTable::num_rows)
      .def_rw("columns", &MemoryTable::columns)
      .def_rw("names", &MemoryTable::names)
      .def_rw("label", &MemoryTable::label)
      .def_rw("weight", &MemoryTable::weight)
      .def_rw("query", &MemoryTable::query)
      .def_rw("initial_scores", &MemoryTable::initial_scores)
      .def_prop_ro("is_sparse", [](const MemoryTable& table) { return table.sparse.has_value(); })
      .def_prop_ro("width",
                   [](const MemoryTable& table) {
                     return table.sparse ? table.sparse->width : std::ssize(table.columns);
                   })
      .def("set_sparse", &SetSparse, "width"_a, "starts"_a, "indices"_a, "values"_a);
}

}  // namespace muster::python
