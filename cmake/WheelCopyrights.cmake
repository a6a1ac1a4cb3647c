# cmake -DPACKAGE=FOLDER -P cmake/WheelCopyrights.cmake
# Gives an unpacked wheel's package the copyright files of the libraries that auditwheel will add.
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/Bundle.cmake)

file(GLOB modules "${PACKAGE}/_core*.so" "${PACKAGE}/lib/muster/libmuster_arrow*.so")
find_system_libraries(libraries "${PACKAGE}/bin/muster" ${modules})
install_copyrights("${libraries}" "${PACKAGE}/licenses")
