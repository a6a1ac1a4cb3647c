// mpi_all_reduce in-place|apart BYTES...
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include "bench/collectives/timing.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const bool in_place = std::string(argv[1]) == "in-place";
  std::vector<float> output;
  muster::TimeSizes(rank, {argv + 2, argv + argc}, [&](std::vector<float>& data) {
    output.assign(in_place ? 0 : data.size(), 0);
    return [&] {
      float* result = in_place ? data.data() : output.data();
      MPI_Allreduce(in_place ? MPI_IN_PLACE : data.data(), result, static_cast<int>(data.size()),
                    MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      return result;
    };
  });
  MPI_Finalize();
}
