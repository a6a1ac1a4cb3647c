muster_test(model_test SOURCES model_test.cc LIBRARIES muster_model)
