# Each target needs a few small inputs in seeds/NAME.
muster_fuzzer(data SOURCES data_fuzzer.cc LIBRARIES muster_data TBB::tbb)
muster_fuzzer(model SOURCES model_fuzzer.cc LIBRARIES muster_model)
muster_fuzzer(config SOURCES config_fuzzer.cc LIBRARIES muster_params)
muster_fuzzer(handlers SOURCES handlers_fuzzer.cc LIBRARIES muster_coordinator_core)
