# Each target needs a few small inputs in seeds/NAME.
muster_fuzzer(model SOURCES model_fuzzer.cc LIBRARIES muster_model)
